import json
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest

from oathkeeper.config import load_settings
from oathkeeper.keeper import saving
from oathkeeper.ledger.ledger import Ledger
from oathkeeper.model.errors import OathkeeperError
from oathkeeper.model.events import Replied, TurnEnded
from oathkeeper.model.records import Key
from oathkeeper.runtimes import registry
from oathkeeper.runtimes.base import RawEvent
from oathkeeper.runtimes.letta_code import headless, reports, transcripts
from oathkeeper.system.home import Home

NOW = datetime(2026, 3, 11, 10, tzinfo=UTC)
MILLISECONDS = int(NOW.timestamp() * 1000)


def adapter(name="letta-code"):
    home = Home.find()
    return registry.offline(home, save_settings=partial(saving.save, home), adopt=Ledger(home).adopt)[
        name
    ].installer


def carry_out(plan):
    for change in plan.changes:
        change.apply()
    return plan


def write_in_mods(name, content):
    path = Path.home() / ".letta" / "mods" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


class TestInstalling:
    def test_it_is_idempotent_and_uninstall_removes_only_the_mod(self):
        other = write_in_mods("other.mjs", "// someone else's")

        carry_out(adapter().install())
        assert adapter().install().changes == []
        carry_out(adapter().uninstall())

        assert list(other.parent.iterdir()) == [other]
        assert adapter().check() == []

    def test_someone_elses_file_of_that_name_is_left(self):
        write_in_mods("oathkeeper.mjs", "// mine")

        with pytest.raises(OathkeeperError, match="not written by oathkeeper"):
            adapter().install()
        assert adapter().uninstall().changes == []

    def test_a_mod_for_another_home_fails_the_check(self, monkeypatch, tmp_path):
        carry_out(adapter().install())
        assert adapter().check()[0].level == "ok"

        monkeypatch.setenv("OATHKEEPER_HOME", str(tmp_path))

        assert adapter().check()[0].level == "error"

    @pytest.mark.parametrize(
        ("name", "content", "fix"),
        [
            ("oath-keeper.ts", "", "Delete"),
            (
                "packages.json",
                {"packages": [{"source": "npm:@a/oath-keeper", "enabled": True}]},
                "mods disable",
            ),
            ("packages.json", {"packages": [{"source": "npm:@a/oath-keeper", "enabled": False}]}, None),
            ("oath-keeper.verbose", "", None),
        ],
    )
    def test_it_warns_only_of_an_old_mod_that_is_active(self, name, content, fix):
        write_in_mods(name, content)

        assert [fix in warning for warning in adapter().install().warnings] == ([True] if fix else [])


def old_oath(name, status="pending", **fields):
    oath = {
        "id": name,
        "agentId": "a1",
        "conversationId": "c1",
        "promise": f"Report on {name}",
        "status": status,
    }
    return oath | {"createdAt": MILLISECONDS, "dueAt": MILLISECONDS + 90_500, "ngramScore": 3.5} | fields


class TestTakingOver:
    def test_open_oaths_come_with_their_times_and_scores(self):
        oaths = [old_oath("the build"), old_oath("the past", "delivered"), old_oath("nothing", dueAt="soon")]
        write_in_mods("oath-keeper.state.json", {"oaths": oaths})

        plan = carry_out(adapter().install())

        [entry] = Ledger(Home.find()).entries()
        assert entry.key == Key("letta-code", "a1", "c1")
        assert (entry.oath.promise.text, entry.oath.promise.score) == ("Report on the build", 3.5)
        assert (entry.oath.created_at, (entry.oath.due_at - NOW).total_seconds()) == (NOW, 90.5)
        assert "1 of the entries" in plan.warnings[0]

    def test_a_second_install_brings_back_nothing_that_was_removed(self):
        write_in_mods("oath-keeper.state.json", {"oaths": [old_oath("the build")]})
        write_in_mods("oath-keeper.config.json", {"ngramThreshold": 2})
        carry_out(adapter().install())

        Ledger(Home.find()).purge()
        Home.find().config_file.unlink()

        assert adapter().install().changes == []

    def test_an_oath_of_a_polled_conversation_goes_to_the_server(self, monkeypatch):
        monkeypatch.setenv("LETTA_BASE_URL", "http://127.0.0.1:1")
        monkeypatch.setenv("LETTA_CONVERSATION_ID", "c1")
        write_in_mods("oath-keeper.state.json", {"oaths": [old_oath("the build")]})

        carry_out(adapter().install())

        assert Ledger(Home.find()).entries()[0].key.runtime == "letta"

    def test_its_settings_fill_in_ours_and_replace_none(self, monkeypatch):
        monkeypatch.setenv("LETTA_BASE_URL", "http://127.0.0.1:1")
        home = Home.find()
        home.config_dir.mkdir()
        home.config_file.write_text('{"ngramThreshold": 3}')
        write_in_mods(
            "oath-keeper.config.json", {"ngramThreshold": 2, "llmConfirm": True, "classifierAgentId": ""}
        )

        for plan in [adapter(name).install() for name in ("letta-code", "letta")]:
            carry_out(plan)

        settings = load_settings(home.config_file)
        assert (settings.ngram_threshold, settings.llm_confirm) == (3, True)
        assert settings.letta.base_url == "http://127.0.0.1:1"

    def test_its_language_model_is_left_where_there_is_no_server(self):
        old = {
            "negativeFilter": False,
            "ngramFilter": False,
            "llmConfirm": True,
            "classifierModel": "letta/x",
        }
        write_in_mods("oath-keeper.config.json", old)

        plan = carry_out(adapter().install())

        assert json.loads(Home.find().config_file.read_text()) == {"negativeFilter": False}
        assert "need a Letta server" in plan.warnings[0]

    @pytest.mark.parametrize(
        ("name", "content"),
        [("state", "{"), ("state", {"oaths": 3}), ("config", {"ngramThreshold": "high"})],
    )
    def test_a_bad_file_is_named_and_stops_no_install(self, name, content):
        path = write_in_mods(f"oath-keeper.{name}.json", content)

        plan = adapter().install()

        assert len(plan.changes) == 1
        assert str(path) in plan.warnings[0]


class TestAHeadlessWake:
    @pytest.mark.parametrize(
        ("then", "latest", "live", "expected"),
        [
            ("unrestricted", "unrestricted", None, "unrestricted"),
            ("standard", "unrestricted", "unrestricted", "standard"),
            ("unrestricted", "acceptEdits", None, "acceptEdits"),
            ("unrestricted", "unrestricted", "strict", "strict"),
            ("a mode of a later release", "unrestricted", None, "strict"),
            (None, None, None, "strict"),
        ],
    )
    def test_it_has_the_lowest_mode(self, then, latest, live, expected):
        assert headless.launch_for({"mode": then}, {"mode": latest}, live).mode == expected

    def test_it_has_only_the_tools_that_were_allowed_both_times(self):
        then = {"tools": "Bash, Read", "allowedTools": "Bash", "disallowedTools": "Write"}
        now = {"tools": "Read,Edit", "disallowedTools": "Agent"}

        launch = headless.launch_for({"limits": then, "cwd": "/then"}, {"limits": now, "cwd": "/now"})

        assert (launch.limits, launch.cwd) == ({"tools": "Read", "disallowedTools": "Write,Agent"}, "/then")

    def test_an_id_cannot_become_a_flag(self):
        words = headless.arguments(Key("letta-code", "a1", "--yolo"), headless.Launch(mode="standard"))

        assert "--conversation=--yolo" in words and "--yolo" not in words

    def test_the_daemons_key_goes_to_no_other_server(self, monkeypatch):
        monkeypatch.setenv("LETTA_API_KEY", "key")
        elsewhere = headless.Launch(backend={"LETTA_BASE_URL": "http://127.0.0.1:1"})

        assert "LETTA_API_KEY" not in headless.own_environment(elsewhere)
        assert headless.own_environment(headless.Launch())["LETTA_API_KEY"] == "key"

    def test_its_reply_is_found_after_what_other_mods_printed(self):
        printed = "a mod's line\n" + json.dumps({"result": "Green.", "usage": {"a": 1}}, indent=2)

        assert (headless.result(printed), headless.result("a mod's line")) == (Replied("Green."), None)


def message(kind, at=NOW, **fields):
    return {"id": "m", "date": at.isoformat(), "message_type": kind, **fields}


def tool(call_id, name, output, at=NOW, **arguments):
    call = {"name": name, "arguments": json.dumps(arguments), "tool_call_id": call_id}
    return [
        message("approval_request_message", at, tool_call=call),
        message("tool_return_message", at, tool_call_id=call_id, tool_return=output),
    ]


def read(variables=None, **fields):
    payload = {"event": "turn_end", "agentId": "a1", "conversationId": "c1", "since": NOW.isoformat()}
    return reports.read(RawEvent("e1", NOW, payload | fields, variables or {}))


class TestReports:
    def test_lettas_own_turn_end_event_is_read(self):
        payload = {
            "agentId": "a1",
            "conversationId": "c1",
            "stopReason": "end_turn",
            "assistantMessage": "Hi.",
        }

        [ended] = reports.read(RawEvent("e1", NOW, payload))

        assert (ended.text, ended.can_continue, ended.route) == ("Hi.", True, None)

    def test_backing_is_the_tasks_of_this_process_that_have_not_ended(self):
        started = "Command running in background with ID: bash_{}".format
        history = [
            *tool("c0", "Bash", started(9), at=NOW.replace(hour=9), description="of an earlier process"),
            *tool("c1", "Bash", started(1), description="finished"),
            *tool("c2", "Bash", started(2), description="stopped"),
            *tool("c3", "Bash", "Command is still running with task ID: bash_3", description="slow"),
            *tool("c4", "Monitor", "Monitor started (task mon_1, persistent).", description="watching"),
            *tool("c5", "TaskStop", "ok", task_id="bash_2"),
            {"a shape": "of a later release"},
            message("user_message", content="<task-id>bash_1</task-id>\n<status>completed</status>"),
            message("user_message", content="<task-id>mon_1</task-id>\n<summary>An event</summary>"),
        ]

        assert [each.description for each in read(history=history)[0].backing] == ["slow", "watching"]
        assert read(history=history, route={"surface": "headless"})[0].backing == []

    def test_a_wakes_own_process_changes_no_route_opens_nothing_and_takes_no_continue(self):
        wake = {"OATHKEEPER_WAKE": "w1"}

        [ended] = read(wake, route={"mode": "strict"})

        assert (ended.route, ended.can_continue) == (None, False)
        assert read(wake, event="opened") == read(wake, event="closed") == []


def stored(number, role, content, **fields):
    body = {"id": f"m{number}", "role": role, "content": content, **fields}
    body["metadata"] = {"agent_id": "a1", "conversation_id": "c1"}
    return json.dumps({"type": "message", "id": f"e{number}", "timestamp": NOW.isoformat(), "message": body})


def test_a_stored_conversation_is_replayed_and_a_damaged_line_counted(tmp_path):
    call = {"type": "toolCall", "id": "c", "name": "Wake", "arguments": {"after_seconds": 60}}
    lines = [
        '{"type": "session"}',
        stored(1, "user", "Remind me."),
        stored(2, "assistant", [{"type": "thinking", "thinking": "I'll plan."}, call]),
        stored(3, "toolResult", [], toolCallId="c"),
        '{"type": "mess',
        *[stored(4, "assistant", [{"type": "text", "text": "I'll ping you."}])] * 2,
        stored(5, "user", "And?"),
        stored(6, "assistant", [{"type": "text", "text": "I'll also"}], stopReason="aborted"),
    ]
    path, faults = tmp_path / "messages.jsonl", []
    path.write_text("\n".join(lines))

    first, second = (
        e for e in transcripts.replay(path, lambda: faults.append(1)) if isinstance(e, TurnEnded)
    )

    assert (first.key, first.text) == (Key("letta-code", "a1", "c1"), "I'll ping you.")
    assert first.tool_calls[0].arguments == {"after_seconds": 60}
    assert (second.interrupted, len(faults)) == (True, 1)
