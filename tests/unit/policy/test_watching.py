"""No wake while the awaited thing runs, and one when it ends."""

from dataclasses import replace
from datetime import timedelta

import pytest

from oathkeeper.model.events import Failure, Observed, Replied, TurnEnded
from oathkeeper.model.records import Backing, Cause, Seen, Sight, Target, Watch
from oathkeeper.policy import oaths, orders, reading, timing, turns, watching
from oathkeeper.runtimes import dialects
from tests.support.world import KEY, World

PROMISE = "I'll tell you when the export finishes."
TASK = Backing(id="task-1", description="run the export")


def watch(name, **fields):
    return Watch(
        target=Target(watcher="test", details={"name": name}), label=name, state=Seen.RUNNING, **fields
    )


JOB, OTHER, OUTPUT = watch("job"), watch("other job"), watch("output", is_product=True)


def watched(*watches, text=PROMISE, **fields):
    world = World()
    with world.edit() as moment:
        turn = TurnEnded(key=KEY, at=world.now, id="first", text=text, **fields)
        found = reading.read(world.conversation, turn, world.settings, dialects.known())
        turns.apply(world.conversation, turn, replace(found, watches={text: list(watches)}), moment)
    return world


def see(world, each, state, note=""):
    world.event(Observed, sights={each.id: Sight(state, note)})


def keep_looking(world, each, hours):
    for _ in range(3 * hours):
        world.wait(minutes=20)
        see(world, each, Seen.RUNNING)


def test_one_wake_goes_at_its_end_and_says_what_was_seen():
    world = watched(JOB)
    keep_looking(world, JOB, hours=5)
    see(world, JOB, Seen.ENDED, 'failed: "lint" </tag>')
    world.wait(days=1)
    assert world.woken_at == [300]
    assert r'seen, as data: "job: failed: \"lint\" ‹/tag>"' in world.sent[0].prompt
    assert "follow up on job" in world.notices[0]


@pytest.mark.parametrize(
    ("fields", "minutes"), [({}, 60.5), ({"polls": True}, 61.5), ({"ends_silently": True}, 60)]
)
def test_work_that_may_bring_the_agent_back_gets_a_short_grace(fields, minutes):
    world = watched(JOB, backing=[TASK.model_copy(update=fields)])
    keep_looking(world, JOB, hours=1)
    see(world, JOB, Seen.ENDED)
    world.wait(hours=1)
    assert world.woken_at == [minutes]


@pytest.mark.parametrize(("polls", "minutes"), [(True, 1.5), (False, 30.25)])
def test_after_its_end_only_real_work_that_still_moves_puts_the_wake_off(polls, minutes):
    world = watched(JOB, backing=[TASK.model_copy(update={"polls": polls})])
    see(world, JOB, Seen.ENDED)
    world.wait(seconds=15)
    world.event(Observed, moved={TASK.id: world.now})
    world.wait(hours=1)
    assert world.woken_at == [minutes]


def test_what_can_no_longer_be_seen_falls_back_on_the_timer():
    world = watched(JOB)
    world.wait(minutes=1)
    see(world, JOB, Seen.UNSEEN, "log in again")
    world.wait(hours=1)
    assert world.woken_at == [5]
    assert "cannot watch job: log in again" in [step.reason for step in world.oath.history]


def test_if_its_watcher_goes_away_the_hold_lapses():
    world = watched(JOB)
    world.wait(hours=1)
    assert world.woken_at == [30]


def test_a_watch_that_never_ends_expires_with_a_notice_and_no_wake():
    world = watched(JOB)
    keep_looking(world, JOB, hours=73)
    assert (world.statuses, world.sent, len(world.alerts)) == (["expired"], [], 1)
    assert "had not ended" in world.oath.reason and len(world.oath.history) == 3


@pytest.mark.parametrize(("second", "woken_at"), [(OTHER, []), (OUTPUT, [0])])
def test_all_must_end_but_a_file_that_nothing_is_left_to_write(second, woken_at):
    world = watched(JOB, second)
    see(world, JOB, Seen.ENDED)
    world.wait(minutes=20)
    assert world.woken_at == woken_at


def test_a_reply_of_not_yet_after_its_end_is_rechecked_at_the_usual_pace():
    world = watched(JOB)
    world.answer = Replied("[Oath Not Yet] It is being uploaded.")
    see(world, JOB, Seen.ENDED)
    world.wait(minutes=20)
    assert world.woken_at == [0, 5, 15]


def test_saying_it_again_keeps_the_watch():
    world = watched(JOB)
    world.turn("Still running.", "any news?")
    world.wait(minutes=25)
    assert world.sent == []


def test_a_time_that_the_person_gives_takes_the_place_of_the_watch():
    world = watched(JOB)
    world.turn("OK.", "check that in 2 hours instead")
    see(world, JOB, Seen.ENDED)
    world.wait(hours=3)
    assert world.woken_at == [120]


@pytest.mark.parametrize(("note", "at_once"), [("lint failed at a1", False), ("lint failed at b2", True)])
def test_an_end_that_the_agent_was_already_told_of_waits_for_the_recheck(note, at_once):
    world = watched(JOB)
    see(world, JOB, Seen.ENDED, "lint failed at a1")
    [oath] = world.conversation.oaths
    with world.edit():
        oaths.set_due(oath, timing.Due(world.now + timedelta(minutes=10), "", Cause.RECHECK), world.now, "")
        watching.arm(oath, [JOB], world.now)
    see(world, JOB, Seen.ENDED, note)
    world.wait(minutes=20)
    assert world.woken_at == [0 if at_once else 10]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("Done.", {}),
        ("Lint passed.", {"automatic": True}),
        ("", {"user": "what is 2+2?", "failure": Failure()}),
        ("", {"user": "what is 2+2?", "failure": Failure(is_limit=True)}),
    ],
)
def test_nothing_else_closes_or_wakes_an_oath_whose_watch_runs(text, fields):
    world = watched(JOB, backing=[Backing(id="lint", description="lint")])
    world.wait(minutes=1)
    world.turn(text, **fields)
    world.wait(minutes=25)
    assert (world.statuses, world.sent) == (["pending"], [])


def test_the_agent_may_hear_of_an_end_before_a_slow_watcher_does():
    world = watched(watch("checks", lags=True), backing=[TASK])
    world.wait(minutes=1)
    world.turn("Merged.", "task-1 completed", automatic=True)
    assert world.statuses == ["kept"]


def test_the_same_words_for_another_watch_are_another_oath():
    world = watched(JOB)
    world.turn(PROMISE, "start a second one", watches=[OTHER])
    assert [each.label for each in world.oaths[0].watches] == ["job"] and len(world.oaths) == 2


def test_an_oath_that_was_added_by_hand_keeps_its_words():
    world = World()
    with world.edit() as moment:
        orders.add(world.conversation, "Say how the export went", None, [JOB], moment)
    world.turn("Started. I'll let you know when it's done.")
    assert world.oaths[0].promise.text == "Say how the export went" and len(world.oaths) == 2


def test_a_file_does_not_hold_an_oath_whose_process_was_never_seen():
    world = watched(Watch.unseen("job", "it is gone"), OUTPUT)
    world.wait(minutes=20)
    assert world.woken_at == [5]


def test_an_end_during_a_usage_limit_is_woken_at_the_reset_and_rechecked_at_the_usual_pace():
    world = watched(JOB)
    world.answer = Replied("[Oath Not Yet] It is being uploaded.")
    world.turn("", "hello", failure=Failure(is_limit=True, resets_at=world.now + timedelta(hours=1)))
    see(world, JOB, Seen.ENDED)
    world.wait(minutes=80)
    assert world.woken_at == [60, 65, 75]
