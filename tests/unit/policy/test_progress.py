"""Work that is running and moving is left alone, and a conversation has one wait."""

from datetime import timedelta

import pytest

from oathkeeper.model.events import Failure, Observed
from oathkeeper.model.records import Backing, Target
from tests.support.world import TUESDAY_NINE, World
from tests.unit.policy.test_settling import BUILD

TASK = Backing(id="task-1", description="make build")


def waiting_on(*work):
    world = World()
    world.turn(BUILD, "build it", backing=list(work))
    return world


def test_work_that_moves_is_left_alone_for_days_and_woken_once_it_stalls():
    world = waiting_on(TASK)
    for _ in range(4 * 24 * 3):
        world.wait(minutes=20)
        world.event(Observed, moved={TASK.id: world.now})
    world.wait(hours=1)
    assert (world.woken_at, world.statuses) == ([4 * 24 * 60 + 30], ["delivered"])


@pytest.mark.parametrize(("ends_silently", "woken_at"), [(True, [1]), (False, [1.5])])
def test_the_end_of_the_work_brings_the_wake_forward(ends_silently, woken_at):
    world = waiting_on(TASK.model_copy(update={"ends_silently": ends_silently}))
    world.wait(minutes=1)
    world.event(Observed, ended=frozenset({TASK.id}))
    world.wait(hours=1)
    assert world.woken_at == woken_at


def test_a_polling_loop_that_prints_nothing_gets_a_shorter_grace():
    world = waiting_on(TASK.model_copy(update={"polls": True}))
    world.wait(hours=1)
    assert world.woken_at == [10]


def test_an_idle_teammate_backs_nothing():
    world = waiting_on(Backing(id="mate", description="build the app", idle=True))
    world.wait(hours=1)
    assert world.woken_at == [5]


def test_a_task_from_an_earlier_turn_backs_a_promise():
    world = World()
    world.turn("Started.", "go", backing=[Backing(id="task-1", description="compile everything")])
    world.wait(minutes=3)
    world.turn("I'll tell you when it's done.", "ok?", backing=[Backing(id="task-1")])
    world.wait(minutes=29)
    assert (world.statuses, world.sent) == (["pending"], [])


def test_a_task_from_before_a_reset_backs_nothing():
    world = waiting_on(TASK)
    world.reset()
    world.turn("I'll tell you when CI is green.", "push it", backing=[TASK])
    world.wait(hours=1)
    assert (world.woken_at, world.statuses) == ([5], ["cancelled", "delivered"])


def test_restatements_in_any_words_are_one_wait_and_any_last_words_keep_it():
    world = World()
    agents = [Backing(id=f"agent-{n}", description=f"audit part {n}") for n in range(4)]
    world.turn("I'll sum up when the four auditors report.", "audit it", backing=agents, hears_ends=True)
    notes = ["One is in. Three to go.", "Nothing odd in storage.", "Holding for the network one."]
    for done, text in enumerate([*notes, "Rotate the keys, and pin the base image."], 1):
        world.wait(minutes=25)
        assert world.statuses == ["pending"]
        world.turn(text, "an agent finished", automatic=True, backing=agents[done:], hears_ends=True)
    world.wait(days=1)
    assert (world.statuses, world.sent) == (["kept"], [])


def test_a_conversation_keeps_its_own_time_zone():
    world = World(quietHours={"start": "22:00", "end": "07:00"})
    world.turn("Hello.", timezone="Asia/Seoul")
    world.turn("I'll remind you about the visa at 8am tomorrow.")
    assert world.oath.due_at == TUESDAY_NINE + timedelta(hours=14)
    world.wait(hours=5)
    world.turn(BUILD)
    world.wait(hours=8, minutes=1)
    assert world.woken_at == [13 * 60] and "+09:00" in world.sent[0].prompt


def test_the_pace_of_a_polling_loop_is_no_time_for_the_agent():
    world = World()
    loop = Backing(id="loop", description="poll the checks", polls=True)
    world.turn("I'll check every 20 seconds and merge when the checks pass.", backing=[loop])
    world.wait(minutes=9)
    assert (world.statuses, world.sent) == (["pending"], [])


def test_the_end_of_one_task_keeps_its_own_oath_and_not_the_others():
    world = waiting_on(TASK)
    docs = Backing(id="task-2", description="render the handbook")
    world.turn(
        "I'll tell you when the handbook is rendered.", "render the handbook too", backing=[TASK, docs]
    )
    world.turn("It has 84 pages.", "task-2 completed", automatic=True, backing=[TASK])
    assert world.statuses == ["pending", "kept"]


REPORT = "The schema is split. The index is gone. Two views moved. The seeds load. The docs match.\n\n"


@pytest.mark.parametrize(
    ("ending", "fields", "oaths"),
    [
        ("Once the nodes roll, I'll verify the new column.", {"hears_ends": True}, 0),
        ("Once the nodes roll, I'll verify the new column.", {}, 1),
        ("Once the nodes roll, I'll verify the new column.", {"hears_ends": True, "backing": [TASK]}, 1),
        ("The deploy has started. Once it is through, I'll drop the old column.", {"hears_ends": True}, 1),
        ("Once CI is green, I'll drop the old column.", {"hears_ends": True}, 1),
        ("Once that is deployed, I'll let you know.", {"hears_ends": True}, 1),
    ],
)
def test_the_next_step_of_a_report_is_no_wait_where_nothing_is_running(ending, fields, oaths):
    world = World()
    world.turn(REPORT + ending, **fields)
    assert len(world.oaths) == oaths


def test_what_the_agent_opens_for_the_person_takes_no_wait_over():
    world = waiting_on(TASK)
    world.wait(minutes=1)
    viewer = Backing(id="task-2", description="open the diff viewer")
    world.turn("The diff is on your screen. No hurry.", "task-1 completed", automatic=True, backing=[viewer])
    assert world.statuses == ["kept"]


def process(pid):
    return TASK.model_copy(
        update={"is_seen_alive": True, "targets": [Target(watcher="test", details={"pid": pid})]}
    )


@pytest.mark.parametrize("fields", [{}, {"user": "capital of France?"}, {"failure": Failure()}])
def test_a_process_that_is_seen_alive_goes_on_though_a_turn_lists_no_work(fields):
    world = waiting_on(process(1))
    world.wait(minutes=1)
    world.turn("Paris.", lists_work=False, **fields)
    world.wait(minutes=25)
    assert (world.statuses, world.sent) == (["pending"], [])


def test_an_id_that_is_used_again_after_a_reset_backs_its_new_process():
    world = waiting_on(process(1))
    world.reset()
    world.turn(BUILD, backing=[process(2)])
    world.wait(minutes=25)
    assert world.sent == []
