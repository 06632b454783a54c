import pytest

from oathkeeper.lang.terms import terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I'll report back when the deployments have finished.", {"deploy"}),
        ("Still waiting; I’ll check the results in ten minutes.", set()),
        ("The exporter's tests haven't passed.", {"export", "test", "pass"}),
        ("Watching PR 12, issue #7 and #300.", {"#12", "#7", "#300"}),
        ("构建完成后我会告诉你。", {"构建"}),
        ("我十分钟后检查数据库的backups。", {"数据", "据库", "backup"}),
        ("Η εξαγωγή", {"εξαγωγή", "η"}),
    ],
)
def test_only_what_a_text_is_about_is_kept(text, expected):
    assert terms(text) == expected
