"""What is read from a Codex rollout: deaths, and the work that is running."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from oathkeeper import watch
from oathkeeper.config import Settings
from oathkeeper.model.events import Failure, Observed, TurnEnded
from oathkeeper.runtimes.codex import transcript
from oathkeeper.runtimes.transcripts.following import Following

START = datetime(2026, 3, 10, 9, tzinfo=UTC)


def row(payload_type, kind="event_msg", **payload):
    return {"type": kind, "payload": {"type": payload_type, **payload}}


def calls(tool, output, **given):
    return [
        row("function_call", "response_item", name=tool, call_id="c", arguments=json.dumps(given)),
        row("function_call_output", "response_item", call_id="c", output=output),
    ]


def world(**state):
    return {"type": "world_state", "payload": {"state": state}}


RUNNING = "Wall time: 1 second\nProcess running with session ID 17\nOutput:\n"
COMMAND = calls("exec_command", RUNNING, cmd="make")
COMMAND_END = row("item_completed", item={"type": "CommandExecution", "process_id": "17"})
SPAWN = calls("spawn_agent", '{"agent_id":"a-1"}')
MORE_WORK = calls("send_input", '{"submission_id":"s"}', target="a-1")
NOTIFICATION = '<subagent_notification>\n{"agent_path":"a-1"}'
REPORT = row("message", "response_item", role="user", content=[{"text": NOTIFICATION}])
END = row("task_complete", last_agent_message="Waiting.")


def write(path, *rows, second=0):
    """One row a second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        for n, each in enumerate(rows, second):
            print(json.dumps({"timestamp": (START + timedelta(seconds=n)).isoformat()} | each), file=file)
    return path


@pytest.fixture
def parent(tmp_path):
    return tmp_path / "sessions/2026/03/09/rollout-1-t.jsonl"


@pytest.fixture
def child(tmp_path):
    return tmp_path / "sessions/2026/03/10/rollout-2-a-1.jsonl"


def replay(path, *rows):
    return list(transcript.replay(write(path, *rows), pytest.fail))


def watched(path):
    """The one thing that is running, as the daemon would store it."""
    follower = Following(transcript.Session)
    [backing] = follower.up_to(path, datetime.now(UTC)).work.backing(follower.position(path))
    return backing


def has_ended(backing):
    return any(watch.watcher_for(target).look(Settings()).state == "ended" for target in backing.targets)


@pytest.mark.parametrize(
    ("rows", "running"),
    [
        (COMMAND, ["17"]),
        ([*COMMAND, COMMAND_END], []),
        ([*COMMAND, *calls("write_stdin", RUNNING, session_id=17)], ["17"]),
        ([*COMMAND, *calls("write_stdin", "Process exited with code 0\nOutput:\n", session_id=17)], []),
        (calls("exec_command", f"Process exited with code 0\nOutput:\n{RUNNING}", cmd="cat log"), []),
        ([*COMMAND, world(command_sessions={"sessions": {"17": {"status": "Running"}}})], ["17"]),
        ([*COMMAND, world(command_sessions={"sessions": {"17": None}})], []),
        (SPAWN, ["a-1"]),
        (calls("look_up", '{"agent_id":"a-1"}'), []),
        ([*SPAWN, REPORT], []),
        ([*SPAWN, REPORT, *MORE_WORK], ["a-1"]),
        (calls("send_input", "no such agent", target="a-1"), []),
        ([*SPAWN, *calls("close_agent", "{}", target="a-1")], []),
        ([*SPAWN, world(environments={"subagents": "- a-1: Noether"})], ["a-1"]),
        ([*SPAWN, world(environments={"subagents": None})], []),
    ],
)
def test_what_is_still_running(parent, rows, running):
    turn = replay(parent, *rows, END)[-1]

    assert [each.id for each in turn.backing if each.ends_silently] == running


@pytest.mark.parametrize(("start", "end"), [(COMMAND, COMMAND_END), (SPAWN, REPORT)])
def test_an_end_in_the_rollout_is_seen_and_an_earlier_one_is_not(parent, start, end):
    backing = watched(write(parent, *start, end, *start, END))
    assert not has_ended(backing)

    write(parent, end, second=60)
    assert has_ended(backing)


def test_an_agent_that_was_given_more_work_is_followed_in_its_own_rollout(parent, child):
    write(child, row("task_started"), END)
    backing = watched(write(parent, *SPAWN, REPORT, *MORE_WORK, END))
    assert not has_ended(backing)
    assert watch.watcher_for(backing.targets[0]).look(Settings()).moved_at

    write(child, END, second=60)
    assert has_ended(backing)


def test_a_replay_ends_such_an_agent_when_its_own_rollout_does(parent, child):
    write(child, END, second=60)
    write(parent, *MORE_WORK, END)
    write(parent, row("task_started"), END, second=120)
    events = replay(parent)

    ends = [each.at for each in events if isinstance(each, Observed) and each.ended]
    assert ends == [START + timedelta(seconds=60)]
    assert [len(each.backing) for each in events if isinstance(each, TurnEnded)] == [1, 0]


@pytest.mark.parametrize(
    ("info", "used", "hours"),
    [
        ("usage_limit_exceeded", (100, 40), 2),
        ("usage_limit_exceeded", (100, 100), 50),
        ("usage_limit_exceeded", (90, 40), None),
        ("other", (100, 40), None),
    ],
)
def test_a_limit_lasts_until_the_last_used_up_window_resets(parent, info, used, hours):
    windows = {
        name: {"used_percent": percent, "resets_at": START.timestamp() + length * 3600}
        for name, percent, length in zip(("primary", "secondary"), used, (2, 50), strict=True)
    }
    died = row("task_complete", error={"message": "Stopped.", "codex_error_info": info})
    [turn] = replay(parent, row("token_count", rate_limits=windows), died)

    assert turn.failure == Failure(
        is_limit=info != "other", resets_at=hours and START + timedelta(hours=hours)
    )
