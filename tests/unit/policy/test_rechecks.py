"""Standing down, looking again, and running out."""

from datetime import UTC, datetime, timedelta

import pytest

from oathkeeper.model.events import Accepted, Replied
from oathkeeper.policy import orders, timing
from tests.support.world import World

VIENNA_NIGHTS = {"timezone": "Europe/Vienna", "quietHours": {"start": "22:00", "end": "07:00"}}


def test_a_promise_kept_before_its_deadline_is_never_woken():
    world = World()
    world.turn("I'll confirm the van hire within the hour.", "Get us a van")
    world.wait(minutes=12)
    world.turn("The van hire is confirmed for Saturday.")
    world.wait(hours=3)
    assert (world.oath.status, world.sent) == ("kept", [])


def test_a_reset_cancels_and_nothing_enters_the_new_conversation():
    world = World()
    world.turn("I'll check the queue in 15 minutes.")
    world.reset()
    world.turn("Here is a haiku.", "Write a haiku")
    world.wait(days=1)
    assert (world.oath.status, world.sent) == ("cancelled", [])
    assert "reset" in world.oath.reason


@pytest.mark.parametrize("how", ["reset", "cancel"])
def test_the_reply_to_a_cancelled_oaths_wake_does_not_bring_it_back(how):
    world = World()
    world.answer = Accepted()
    world.turn("I'll check the queue in 15 minutes.")
    world.wait(minutes=16)
    if how == "reset":
        world.reset()
    else:
        with world.edit() as moment:
            orders.cancel(world.oath, moment)
    world.turn("Still draining. I'll check the queue in 5 minutes.", wake_id=world.sent[0].id)
    world.wait(days=1)
    assert (world.statuses, len(world.sent)) == (["cancelled"], 1)


def test_a_long_job_is_rechecked_at_growing_gaps_until_its_result():
    world = World()
    world.answer = lambda: Replied(
        "It linked cleanly." if world.now >= world.start + timedelta(minutes=20) else "Still compiling."
    )
    world.turn("I'm watching the kernel compile and will tell you how it goes.")
    world.wait(days=1)
    assert (world.woken_at, world.oath.status, world.oath.result) == (
        [5, 15, 35],
        "delivered",
        "It linked cleanly.",
    )


def test_not_yet_with_a_time_is_rechecked_then():
    world = World()
    world.answer = Replied("[Oath Delivered] Not finished. I'll look again in 7 minutes.")
    world.turn("I'll tell you when the sync is done.")
    world.wait(minutes=13)
    assert (world.woken_at, world.oath.status) == ([5, 12], "pending")


def test_sweeps_and_restarts_never_close_an_oath_that_no_turn_kept():
    world = World()
    world.answer = Accepted()
    world.turn("I'll go through the lease once it arrives.")
    for _ in range(100):
        world.wait(hours=1)
        world.restart()
    assert {step.status for step in world.oath.history} == {"pending", "queued", "delivering", "expired"}


def test_a_hundred_promises_all_have_a_due_time_and_all_end():
    world = World()
    world.answer = Replied("")
    for number in range(100):
        when = "in 2 hours" if number % 10 == 0 else "and get back to you"
        world.turn(f"I'll look into ticket #{number} {when}.")
    assert len(world.oaths) == 100
    assert all(oath.due_at < timing.expires_at(oath) for oath in world.oaths)
    world.wait(weeks=2)
    assert set(world.statuses) == {"expired"}


def test_quiet_hours_hold_a_vague_promise_until_the_morning():
    world = World(datetime(2026, 3, 10, 20, 57, tzinfo=UTC), **VIENNA_NIGHTS)
    world.turn("I'll take another look later.")
    world.wait(hours=2)
    assert (world.oath.status, world.oath.reason) == ("pending", "held until the quiet hours end")
    world.wait(days=1)
    assert [sent.at for sent in world.sent] == [datetime(2026, 3, 11, 6, tzinfo=UTC)]


def test_a_stated_time_is_honoured_in_quiet_hours():
    world = World(datetime(2026, 3, 10, 22, 30, tzinfo=UTC), **VIENNA_NIGHTS)
    world.turn("Sure, I'll check the freezer alarm in ten minutes.", "Check it in ten minutes")
    world.wait(hours=1)
    assert world.woken_at == [10]


def test_a_different_promise_in_a_reply_shares_the_budget_of_wakes():
    world = World()
    things = iter(["cache", "mirror", "index", "backup", "queue", "ledger", "digest", "archive"])
    world.answer = lambda: Replied(f"That one passed. I'll check the {next(things)} in 1 minute.")
    world.turn("I'll check the build in 1 minute.")
    world.wait(days=1)
    assert (len(world.sent), world.statuses) == (6, ["delivered"] * 6 + ["expired"])


def test_a_conversation_gets_at_most_twelve_wakes_an_hour():
    world = World()
    for number in range(1, 15):
        world.turn(f"I'll look at ticket #{number} in {number} minutes.")
    world.wait(hours=3)
    assert world.woken_at == [*range(1, 13), 61]
    assert set(world.statuses) == {"delivered"}


def test_time_paused_or_asleep_does_not_expire_an_oath():
    paused, asleep = World(), World()
    paused.pause()
    for world in paused, asleep:
        world.turn("I'll check the meter in 10 minutes.")
    paused.wait(days=10)
    assert paused.sent == []
    paused.pause(False)
    paused.wait(seconds=1)
    asleep.sleep(days=10)
    assert paused.oath.status == asleep.oath.status == "delivered"


def test_a_pause_holds_an_oath_for_thirty_days_and_no_longer():
    world = World()
    world.pause()
    world.turn("I'll check the meter in 10 minutes.")
    world.wait(days=32)
    assert world.oath.status == "queued"
    world.wait(days=2)
    assert world.oath.status == "expired"
