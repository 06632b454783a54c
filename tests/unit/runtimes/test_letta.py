import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import partial
from pathlib import Path

import httpx
import pytest

from oathkeeper.config import parse_settings, read_document
from oathkeeper.keeper import saving
from oathkeeper.model.errors import SettingsError
from oathkeeper.model.events import TurnEnded
from oathkeeper.runtimes import registry
from oathkeeper.runtimes.letta import saved
from oathkeeper.runtimes.letta.address import Address, find_address
from oathkeeper.runtimes.letta.api import Api
from oathkeeper.system.home import Home

HERE, THERE = "http://127.0.0.1:1", "http://127.0.0.1:2"


def address(**letta):
    return find_address(parse_settings({"letta": letta}, "a test"))


def write_env_file(**variables):
    path = Path.home() / ".letta" / "extensions" / "oath-env.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({f"LETTA_{name}": value for name, value in variables.items()}))


def test_a_key_alone_sets_up_no_server(monkeypatch):
    monkeypatch.setenv("LETTA_API_KEY", "key")

    assert address() is None


def test_the_environment_comes_before_the_file_and_unset_means_not_set(monkeypatch):
    write_env_file(BASE_URL=f"{HERE}/v1/", AGENT_ID="from-file", CONVERSATION_ID="unset", API_KEY="key")
    monkeypatch.setenv("LETTA_BASE_URL", "unset")
    monkeypatch.setenv("LETTA_AGENT_ID", "from-env")

    assert address() == Address(HERE, "key", ("from-env",), ())


def test_one_servers_key_and_ids_are_not_used_for_another():
    write_env_file(BASE_URL=THERE, API_KEY="key", AGENT_ID="a1")

    assert address(baseUrl=HERE) == Address(HERE, None, (), ())


@pytest.mark.parametrize(
    ("name", "value"), [("BASE_URL", "localhost:8283"), ("API_KEY", "a\nb"), ("AGENT_ID", 7)]
)
def test_a_bad_value_is_named_with_its_file(name, value):
    write_env_file(**{name: value})

    with pytest.raises(SettingsError, match=rf"LETTA_{name} in .*oath-env\.json should be"):
        address()


def test_install_saves_the_address_without_the_key_and_uninstall_removes_it(monkeypatch):
    home = Home.find()
    home.config_dir.mkdir()
    home.config_file.write_text('{"pollSeconds": 5}')
    for name, value in {"BASE_URL": HERE, "API_KEY": "key", "AGENT_ID": "a1"}.items():
        monkeypatch.setenv(f"LETTA_{name}", value)

    def adapter():
        return registry.offline(home, save_settings=partial(saving.save, home))["letta"].installer

    for change in adapter().install().changes:
        change.apply()
    assert read_document(home.config_file)["letta"] == {"baseUrl": HERE, "agentIds": ["a1"]}
    assert adapter().install().changes == []

    plan = adapter().uninstall()
    plan.changes[0].apply()
    assert read_document(home.config_file) == {"pollSeconds": 5}
    assert "goes on polling" in plan.warnings[0]


def test_a_runs_times_are_moved_to_this_machines_clock(monkeypatch):
    there = datetime.now(UTC) - timedelta(hours=3)
    run = {"id": "r1", "agent_id": "a1", "status": "completed", "created_at": there.isoformat()}
    run["completed_at"] = there.replace(tzinfo=None).isoformat()
    answer = httpx.Response(200, json=[run], headers={"Date": format_datetime(there, usegmt=True)})
    monkeypatch.setattr(
        httpx, "Client", partial(httpx.Client, transport=httpx.MockTransport(lambda _: answer))
    )

    [found] = Api(Address(HERE, None, (), ()), timeout=1).runs()

    assert abs(found.completed_at - datetime.now(UTC)) < timedelta(minutes=1)


def message(number, kind, **fields):
    return {"id": f"m{number}", "date": "2026-03-11T10:00:00+00:00", "message_type": kind, **fields}


HISTORY = [
    message(1, "system_message", content="You are an agent."),
    message(
        2, "user_message", content=[{"text": "<system-reminder>Linux</system-reminder>"}, {"text": "Ship it"}]
    ),
    message(3, "assistant_message", content="Let me look."),
    message(3, "tool_call_message", tool_call={"name": "Bash", "arguments": '{"n": 1}', "tool_call_id": "c"}),
    message(4, "tool_return_message", tool_call_id="c", status="error"),
    message(5, "assistant_message", content="I'll retry in an hour."),
    message(6, "user_message", content="<task-notification>done</task-notification>"),
    message(7, "assistant_message", content="It shipped."),
]


def replayed(tmp_path, content):
    path, faults = tmp_path / "saved.json", []
    path.write_bytes(content)
    events = saved.replay(path, lambda: faults.append(1))
    return events and [event for event in events if isinstance(event, TurnEnded)], len(faults)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("listed", [HISTORY, HISTORY[::-1], {"messages": HISTORY}])
def test_a_saved_list_gives_its_turns_in_order(tmp_path, listed, encoding):
    (first, second), faults = replayed(tmp_path, json.dumps(listed, indent=2).encode(encoding))

    assert (first.user_text, first.text, first.automatic) == ("Ship it", "I'll retry in an hour.", False)
    assert [(call.name, call.arguments, call.succeeded) for call in first.tool_calls] == [
        ("Bash", {"n": 1}, False)
    ]
    assert (second.text, second.automatic, faults) == ("It shipped.", True, 0)


def test_a_turn_that_stops_at_a_tool_call_was_interrupted(tmp_path):
    [turn], _ = replayed(tmp_path, json.dumps(HISTORY[:4]).encode())

    assert turn.interrupted


def test_what_cannot_be_read_in_a_saved_list_is_counted(tmp_path):
    turns, faults = replayed(tmp_path, json.dumps([*HISTORY, {"id": 8}]).encode())

    assert (len(turns), faults) == (2, 1)
    assert replayed(tmp_path, json.dumps(HISTORY).encode()[:-20]) == ([], 1)


def test_another_programs_list_is_not_taken_for_lettas(tmp_path):
    assert replayed(tmp_path, b'[{"role": "user", "content": "hello"}]') == (None, 0)
