import pytest

from oathkeeper.detect.dedup import conflicts, same_promise

SAME = [
    ("I'll check the build in 5 minutes.", "I'll check the build in 10 minutes."),
    ("I'll get back to you in 20 seconds.", "I'll get back to you tomorrow at 9."),
    ("I'll send Noor the slides by Friday.", "I'll send the slides to Noor on Monday."),
    ("I'll tell you when the deploy finishes.", "Still waiting on the deployment; I'll report back."),
    ("I'll review PR 88 shortly.", "I’ll review PR #88 at 3pm."),
    ("I'll rerun `test_login` once CI is free.", "I will rerun test_login once CI is free"),
    ("I'll remind you to stretch at 3pm.", "I'll remind you to stretch at 4pm."),
    ("I'll let you know.", "I'll get back to you soon."),
    ("构建完成后我会告诉你。", "等构建结束我再通知你。"),
    ("我五分钟后检查部署。", "我十分钟后检查部署。"),
]
DIFFERENT = [
    ("I'll get back to you and send the totals in 5 minutes.", "I'll get back to you and check the deploy."),
    ("I'll let you know when the backup is done.", "I'll let you know when the migration is done."),
    ("I'll check the staging deploy.", "I'll check the production deploy."),
    ("I'll check the staging database backup.", "I'll check the production database backup."),
    ("I'll remind you to water the plants.", "I'll remind you to drink water."),
    ("I'll remind you about the dentist.", "I'll remind you about the rent."),
    ("I'll cancel the order.", "I'll refund the order."),
    ("I'll get back to you.", "I'll send the invoice."),
    ("I'll send the Monday report.", "I'll send the Friday report."),
    ("我会提醒你喝水。", "我会提醒你开会。"),
    ("构建完成后我会告诉你。", "备份完成后我会告诉你。"),
]
CONFLICTING = [
    ("I'll review PR 88.", "I'll review PR 89."),
    ("I'll review PR #88 in 89 minutes.", "I'll review PR #89 in 88 minutes."),
    ("I'll report on step one.", "I'll report on step two."),
    ("I'll send Noor the slides.", "I'll send Tomas the slides."),
    ("I'll look at auth.py.", "I'll look at oauth.py."),
    ("I'll ship v1.2.3.", "I'll ship v1.2.4."),
    ("I'll watch job-a1.", "I'll watch job-a2."),
    ("I'll close OPS-12.", "I'll close WEB-12."),
    ("I'll restart `api`.", "I'll restart `worker`."),
    ("我会检查订单 88。", "我会检查订单 89。"),
]


@pytest.mark.parametrize(("a", "b"), SAME)
def test_rewording_or_a_new_time_is_the_same_promise(a, b):
    assert same_promise(a, b)
    assert same_promise(b, a)


@pytest.mark.parametrize(("a", "b"), DIFFERENT)
def test_stock_phrasing_does_not_make_two_subjects_one(a, b):
    assert not same_promise(a, b)
    assert not same_promise(b, a)


@pytest.mark.parametrize(("a", "b"), CONFLICTING)
def test_different_numbers_names_or_identifiers_conflict(a, b):
    assert conflicts(a, b)
    assert conflicts(b, a)
    assert not same_promise(a, b)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("I'll review PR 88.", "I'll review the PR."),
        ("I'll review PR 88.", "PR 88 is reviewed: 4 comments."),
        ("I'll tell you when CI ends.", "All 412 tests passed on GitHub."),
        ("I'll check at 3pm on Friday.", "I'll check in 10 minutes on Monday."),
        ("I'll look at this one.", "There are 12 failures."),
    ],
)
def test_more_detail_or_another_time_is_no_conflict(a, b):
    assert not conflicts(a, b)
