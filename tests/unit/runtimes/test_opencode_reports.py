import json
from datetime import UTC, datetime

import pytest

from oathkeeper.model.events import Refused, Replied, Unanswered
from oathkeeper.runtimes.base import RawEvent
from oathkeeper.runtimes.opencode import headless, reports
from oathkeeper.system.programs import Finished

NOW = datetime(2026, 3, 11, 10, tzinfo=UTC)
CALL = {"type": "tool", "tool": "add_alarm", "callID": "c1", "input": {"in": "5m"}, "succeeded": True}


def message(role, text, **fields):
    parts = [{"type": "text", "text": text}]
    return {
        "id": f"msg_{text}",
        "role": role,
        "agent": "docs",
        "providerID": "p",
        "modelID": "m",
        "parts": parts,
    } | fields


def reply(text, **fields):
    return message("assistant", text, finish="stop") | fields


def turns(*messages):
    payload = {"event": "idle", "sessionId": "ses_1", "directory": "/srv/site", "messages": list(messages)}
    return reports.read(RawEvent("stamp", NOW, payload))


def test_a_turn_has_its_last_text_its_calls_and_its_agent():
    [turn] = turns(
        message("user", "Remind me."), reply("Setting it", finish="tool-calls", parts=[CALL]), reply("Set.")
    )

    assert (turn.user_text, turn.text, turn.interrupted) == ("Remind me.", "Set.", False)
    assert [(call.name, call.arguments) for call in turn.tool_calls] == [("add_alarm", {"in": "5m"})]
    arguments = headless.arguments("ses_1", reports.launch_for(turn.route, turn.route))
    assert arguments[-3:] == ["--session=ses_1", "--agent=docs", "--model=p/m"]


def test_two_replies_in_one_run_are_two_turns():
    found = turns(message("user", "One?"), reply("First."), message("user", "Two?"), reply("Second."))

    assert [(turn.user_text, turn.text) for turn in found] == [("One?", "First."), ("Two?", "Second.")]


@pytest.mark.parametrize("ending", [{"failed": True}, {"finish": None}, {"finish": "tool-calls"}])
def test_a_turn_that_was_cut_short_has_no_text(ending):
    [turn] = turns(message("user", "Go."), reply("I'll check in an hour.", **ending))

    assert (turn.interrupted, turn.text) == (True, "")


def test_a_compaction_summary_is_no_turn():
    assert turns(reply("I'll check in an hour.", isSummary=True)) == []


def test_an_attached_file_is_not_the_persons_words_but_a_hidden_wake_is_known():
    parts = [{"type": "text", "text": text, "synthetic": True} for text in ("A file.", "[Oath Keeper] Look.")]

    assert turns(message("user", "", parts=parts), reply("Done."))[0].user_text == "[Oath Keeper] Look."


@pytest.mark.parametrize(
    ("then", "now", "woken"),
    [("plan", "build", "plan"), ("build", "plan", "plan"), ("docs", "build", "docs")],
)
def test_a_wake_never_moves_to_an_agent_that_allows_more(then, now, woken):
    assert reports.launch_for({"agent": then}, {"agent": now}).agent == woken


def test_a_headless_run_is_judged_by_its_steps_and_not_its_exit_status():
    def outcome(*lines):
        return headless.outcome(Finished(0, "\n".join(["A banner", *map(json.dumps, lines)])))

    def step(text, reason):
        return [
            {"type": "step_start"},
            {"type": "text", "part": {"text": text}},
            {"type": "step_finish", "part": {"reason": reason}},
        ]

    assert outcome(*step("Looking.", "tool-calls"), *step("It passed.", "stop")) == Replied("It passed.")
    assert isinstance(outcome(*step("Looking.", "tool-calls")), Unanswered)
    assert isinstance(outcome(), Refused)


def test_a_turn_has_its_folder_and_what_its_shell_printed():
    call = CALL | {"tool": "bash", "output": "4821\n"}
    [turn] = turns(message("user", "Go."), reply("", finish="tool-calls", parts=[call]), reply("Started."))

    assert (turn.folder, turn.tool_calls[0].output) == ("/srv/site", "4821\n")
