"""The woken agent judges its own reply, and a part of a result is none."""

import pytest

from oathkeeper.model.events import Replied
from tests.support.world import World
from tests.unit.policy.test_settling import BUILD, woken

CI = "I'll tell you when CI finishes."


@pytest.mark.parametrize(
    ("reply", "status", "alerts"),
    [
        ("[Oath Delivered] Two shards broke.", "delivered", 0),
        ("**[oath delivered]** Two shards broke.", "delivered", 0),
        ("[Oath Delivered] Το build πέρασε.", "delivered", 0),
        ("[Oath Not Yet] Lint passed.", "pending", 0),
        ("[Oath Not Yet]", "pending", 0),
        ("[Oath Not Yet] Τρέχει ακόμα.", "pending", 0),
        ("[Oath Needs You] The token has expired.", "delivered", 1),
        ("[Oath Dropped]", "cancelled", 0),
        ("[Oath Needs You]", "delivered", 1),
        ("[Oath Dropped] I'll tidy the changelog in 10 minutes instead.", "cancelled", 0),
        ("[Oath Dropped] That was only an example.", "cancelled", 0),
        ("[Oath Dropped] I'll leave it, and tell you if anything else finishes.", "cancelled", 0),
        ("Το build πέρασε.", "pending", 0),
    ],
)
def test_the_marker_decides(reply, status, alerts):
    world = woken(BUILD, reply)
    assert (world.statuses, len(world.alerts)) == ([status], alerts)


def test_each_oath_of_a_wake_takes_its_own_marker():
    world = World()
    world.answer = Replied(
        "[Oath Not Yet] The invoice is with finance.\n[Oath Delivered] The backup holds 9 GB."
    )
    for name in ("backup", "invoice"):
        world.turn(f"I'll check the {name} in 10 minutes.")
    world.wait(minutes=10)
    assert world.statuses == ["delivered", "pending"]


@pytest.mark.parametrize("opening", ["", "[Oath Delivered] "])
@pytest.mark.parametrize(
    "reply",
    [
        "Typecheck and lint passed; the browser suite is in progress (roughly 15 minutes to go).",
        "4 of 6 checks have passed.",
        "Build is green, integration tests still pending.",
        "Unit tests passed. Waiting on e2e.",
        "Lint ✅, unit ✅, e2e ⏳",
        "The first stage succeeded and the second has just started.",
        "Everything passed except the macOS job, which hasn't started.",
        "Two jobs finished, three are queued.",
        "So far so good: nothing has failed.",
        "Lint passed. The e2e job is running.",
        "The Linux job passed; Windows should finish in about ten minutes.",
        "Nothing shows that it ended; it might still be running.",
        "It failed once on a flaky test, so I re-ran it.",
        "All quiet. HEARTBEAT_OK",
    ],
)
def test_a_part_of_a_result_is_rechecked(opening, reply):
    assert woken(CI, opening + reply).statuses == ["pending"]


@pytest.mark.parametrize(
    "reply",
    [
        "CI passed: 6 of 6 checks.",
        "CI failed. 2 of 6 checks are red.",
        "All checks passed, and the PR is waiting for your review.",
        "CI is green. The staging server is running the new build.",
    ],
)
def test_the_whole_of_a_result_is_delivered(reply):
    assert woken(CI, reply).statuses == ["delivered"]


@pytest.mark.parametrize(
    "reply", ["The dry run was clean. Shall I run it against production?", "Do you want me to retry it?"]
)
def test_a_reply_that_ends_on_a_question_is_not_woken_again(reply):
    world = woken("I'll tell you when the migration is done.", reply)
    world.wait(days=1)
    assert (world.statuses, len(world.sent), len(world.alerts)) == (["delivered"], 1, 1)


@pytest.mark.parametrize(
    "reply",
    [
        "Still going, I'll look again in 10 minutes.",
        "[Oath Not Yet] Still going, I'll look again in 5 minutes.",
        "[Oath Not Yet] Still going.",
    ],
)
def test_a_three_hour_job_is_followed_to_its_end(reply):
    world = World()
    world.answer = lambda: Replied(reply if world.woken_at[-1] < 180 else "[Oath Delivered] It converged.")
    world.turn("I'll tell you when the training run finishes.")
    world.wait(days=1)
    assert world.statuses == ["delivered"] and len(world.sent) <= 6


def test_a_promise_for_every_so_often_repeats_up_to_the_cap():
    world = World()
    world.answer = Replied("[Oath Delivered] Drink some water!")
    world.turn("I'll remind you to drink water every 20 minutes.")
    world.wait(days=1)
    assert (world.woken_at, world.statuses, world.alerts) == ([20, 40, 60, 80, 100, 120], ["delivered"], [])
    assert ["last reminder" in sent.prompt for sent in world.sent] == [False] * 5 + [True]


@pytest.mark.parametrize(
    ("promise", "replies"),
    [
        (
            "I'll check the price every 30 minutes and tell you when it falls under 80 euros.",
            ["The price is 112 euros.", "It is 95 euros now.", "It has come down to 74 euros."],
        ),
        (
            "I'll check every 30 minutes until the import is done.",
            ["It has 4,000 rows in.", "Still importing.", "The import finished."],
        ),
    ],
)
def test_a_repeating_look_ends_when_its_condition_is_met(promise, replies):
    world, answers = World(), iter(replies)
    world.answer = lambda: Replied(f"[Oath Delivered] {next(answers)}")
    world.turn(promise)
    world.wait(days=1)
    assert (world.woken_at, world.statuses) == ([30, 60, 90], ["delivered"])
