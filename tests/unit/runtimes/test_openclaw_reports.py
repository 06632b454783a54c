import json
from datetime import UTC, datetime

import pytest

from oathkeeper.model.events import (
    Accepted,
    Deferred,
    Refused,
    Replied,
    Unanswered,
    Unconfirmed,
    Undeliverable,
)
from oathkeeper.runtimes.base import RawEvent
from oathkeeper.runtimes.openclaw import reports, waking
from oathkeeper.system.programs import Finished

NOW = datetime(2026, 3, 11, 10, tzinfo=UTC)
ROUTE = {
    "sessionKey": "agent:desk:main",
    "chat": {"channel": "telegram", "to": "telegram:5", "accountId": "shop"},
    "senderId": "5",
    "tools": ["read", "exec", "sessions_spawn"],
}
ADDRESS = reports.Address.model_validate(ROUTE)


def turn(**fields):
    payload = {"event": "ended", "agentId": "desk", "conversationId": "c", "route": ROUTE} | fields
    return reports.read(RawEvent("stamp", NOW, payload))


def finished(text, sending="sent", status="ok", **result):
    payloads = [{"text": text, "isError": status != "ok"}] if text else []
    delivery = {"status": sending, "succeeded": True, "reason": "a_hook"}
    return {"status": status, "result": {"payloads": payloads, "deliveryStatus": delivery} | result}


def failed(kind, message, code="UNAVAILABLE"):
    return {"ok": False, "error": {"type": f"gateway_{kind}_error", "code": code, "message": message}}


def outcome(answer, began=True):
    return waking.outcome(
        Finished(0, f"[plugins] loaded\n{json.dumps(answer, indent=2)}"), ADDRESS, began=began
    )


def test_a_turn_is_what_was_shown_without_the_runtimes_note():
    noted = "I'll ping you at noon.\n\nNote: I did not schedule a reminder in this turn, so it will not come."
    ended = turn(shown=["On it.", noted], senderId="5", senderName="Ines")

    assert ended.text == "On it.\n\nI'll ping you at noon."
    assert (ended.user_name, ended.user_id) == ("Ines", "telegram:5")


def test_a_jobs_time_is_read_in_milliseconds():
    [job] = turn(backing=[{"id": "j", "firesAt": NOW.timestamp() * 1000}]).backing

    assert job.fires_at == NOW


@pytest.mark.parametrize(
    ("then", "now", "tools"),
    [
        ({}, {}, ["read", "exec"]),
        ({"isOwner": True}, {}, ["read", "exec", "sessions_spawn"]),
        ({}, {"tools": ["read", "write"]}, ["read"]),
        ({}, {"senderId": "6", "tools": ["write"]}, ["read", "exec"]),
        ({"tools": None}, {"tools": None}, []),
    ],
)
def test_a_wake_has_no_tool_that_the_asker_lacked_or_has_lost(then, now, tools):
    assert reports.address_for(ROUTE | then, ROUTE | now).tools == tools


def test_a_wake_names_its_chat():
    parameters = json.loads(waking.arguments(ADDRESS, "Look.", "run")[-1])

    assert parameters.items() >= (ROUTE["chat"] | {"deliver": True}).items()


def test_only_a_reply_that_reached_the_chat_is_one():
    by_tool = {"didDeliverSourceReplyViaMessageTool": True, "messagingToolSentTexts": ["It shipped."]}

    assert outcome(finished("It shipped.")) == Replied("It shipped.")
    assert outcome(finished("", "suppressed", **by_tool)) == Replied("It shipped.")
    assert outcome(finished("It shipped.", "suppressed")) == Unanswered("its reply was suppressed (a_hook)")
    assert outcome(finished("", "suppressed")) == Unanswered("the agent stayed silent")
    assert outcome(finished("Something went wrong.", status="error")) == Unanswered("its turn failed")


@pytest.mark.parametrize(
    ("answer", "began", "kind"),
    [
        (finished("", "suppressed"), False, Deferred),
        (failed("transport", "The connection closed."), False, Refused),
        (failed("transport", "The connection closed."), True, Accepted),
        (failed("request", "The model is overloaded."), True, Unanswered),
        (failed("request", "LLM request failed: 403 Forbidden"), True, Unanswered),
        (failed("request", "Telegram send failed: message thread not found"), True, Undeliverable),
        (failed("request", "Unknown channel.", "INVALID_REQUEST"), False, Undeliverable),
    ],
)
def test_a_wake_that_began_is_never_sent_again(answer, began, kind):
    assert isinstance(outcome(answer, began), kind)


def test_a_wake_with_no_sign_of_life_is_looked_for_before_it_is_sent_again():
    assert isinstance(waking.outcome(Finished(None), ADDRESS, began=False), Unconfirmed)


def test_a_turn_has_its_folder_and_what_its_shell_printed():
    ended = turn(folder="/srv/desk", calls=[{"name": "exec", "output": "4821\n"}])

    assert (ended.folder, ended.tool_calls[0].output) == ("/srv/desk", "4821\n")
