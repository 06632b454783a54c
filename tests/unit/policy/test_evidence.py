"""What the runtime shows of a turn weighs more than its words."""

import pytest

from oathkeeper.model.records import Backing
from tests.support.world import World
from tests.unit.policy.test_settling import BUILD, woken

TASK = Backing(id="task-1", description="make build")


def asked_for(request, promise, **fields):
    world = World()
    world.turn(promise, request, **fields)
    world.wait(seconds=20)
    return world


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("39/40.", "kept"),
        ("Two warnings. Upstream has no fix for them yet.", "kept"),
        ("It passed. The smoke test logs that three orders are still pending.", "kept"),
        ("The upload went through. The store is still processing it.", "pending"),
        ("Still running.", "pending"),
    ],
)
def test_once_its_task_has_ended_only_plain_words_keep_an_oath_open(text, status):
    world = asked_for("build it", BUILD, backing=[TASK])
    world.turn(text, "task-1 completed", automatic=True)
    assert world.statuses == [status]


def test_a_task_started_in_place_of_its_own_takes_the_oath_over():
    world = asked_for("build it", BUILD, backing=[TASK])
    retry = Backing(id="task-2", description="make clean all")
    world.turn("It failed on a stale cache.", "task-1 completed", automatic=True, backing=[retry])
    assert (world.statuses, world.oath.backing.id) == (["pending"], "task-2")


def test_a_second_task_beside_its_own_makes_a_second_oath():
    world = asked_for("build the app and the docs", BUILD, backing=[TASK])
    docs = Backing(id="task-2", description="make docs")
    world.turn("That is running too. I'll tell you when it's done.", "now the docs", backing=[TASK, docs])
    assert world.statuses == ["pending", "pending"]


@pytest.mark.parametrize(("request_", "status"), [("when can we sail?", "kept"), ("", "pending")])
def test_a_turn_with_no_prompt_is_the_agents_own_only_where_prompts_are_reported(request_, status):
    world = asked_for(request_, "I'll find out and get back to you.")
    world.turn("Only on weekdays.")
    assert world.statuses == [status]


@pytest.mark.parametrize(
    ("text", "status"), [("The shop has confirmed the order.", "pending"), ("It was delivered.", "kept")]
)
def test_news_of_the_same_affair_is_not_the_awaited_event(text, status):
    world = asked_for("order a kettle", "I'll tell you when it's delivered.")
    world.turn(text)
    assert world.statuses == [status]


@pytest.mark.parametrize(
    ("user", "text", "status"),
    [
        ("rename the helper", "Renamed. All tests pass.", "pending"),
        ("rename the helper", "Renamed. Meanwhile the tests passed.", "kept"),
    ],
)
def test_the_report_of_other_work_does_not_close_an_oath(user, text, status):
    world = asked_for("run everything", "I'll tell you when the tests finish.")
    world.turn(text, user)
    assert world.statuses == [status]


@pytest.mark.parametrize(
    ("promise", "reply", "status"),
    [
        ("I'll check the disk in 10 minutes.", "The disk is at 62%.", "delivered"),
        ("I'll check the logs in 10 minutes.", "No errors so far.", "delivered"),
        ("I'll check the import in 10 minutes.", "The import is at 62%.", "pending"),
        ("I'll tell you when it ships.", "It has shipped and is on its way.", "delivered"),
    ],
)
def test_a_reading_is_a_result_and_progress_is_not(promise, reply, status):
    assert woken(promise, reply).statuses == [status]
