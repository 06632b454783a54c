"""Waking a chat with the gateway's `agent` method. `openclaw agent` would run as the owner, whoever asked.

The daemon writes a ticket for each wake. The plugin limits the run to the ticket's tools, also when the
gateway resumes it after a crash, and leaves a claim beside it when the run begins. That is the receipt.
"""

import json
import os
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from oathkeeper.deliver.waker import Delivery
from oathkeeper.model.events import (
    Accepted,
    Deferred,
    Outcome,
    Refused,
    Replied,
    Unanswered,
    Unconfirmed,
    Undeliverable,
)
from oathkeeper.model.text import one_line
from oathkeeper.runtimes.base import Host
from oathkeeper.runtimes.install.json5_text import get
from oathkeeper.runtimes.openclaw.reports import Address, spoken
from oathkeeper.system import programs
from oathkeeper.system.files import remove_abandoned, write_atomically

LONGEST_TURN_MS = 24 * 3600 * 1000
STALE_SECONDS = 7 * 24 * 3600

_CHAT_IS_GONE = re.compile(r"kicked|blocked by|not.a.member|(?:chat|thread|topic|channel).not.found", re.I)


def arguments(address: Address, prompt: str, run_id: str) -> list[str]:
    parameters = {
        "sessionKey": address.session_key,
        "message": prompt,
        "idempotencyKey": run_id,
        # Taken for a person's message, it would have a silent reply answered with a warning in the chat.
        "inputProvenance": {"kind": "internal_system", "sourceTool": "oathkeeper"},
        "deliver": address.chat.to is not None,
        # With no chat named, the reply goes to whoever wrote last.
        **address.chat.model_dump(by_alias=True, exclude_none=True),
    }
    options = ["--json", "--expect-final", f"--timeout={LONGEST_TURN_MS}"]
    return ["gateway", "call", "agent", *options, "--params", json.dumps(parameters)]


def wake(host: Host, delivery: Delivery, address: Address, launch: dict[str, Any]) -> Outcome:
    """`launch` is the gateway's own command and environment, where its token may be. It is never stored."""
    ticket = _ticket(host, delivery)
    route = address.model_dump(by_alias=True, exclude_none=True)
    write_atomically(ticket, json.dumps({"issuedAt": launch["now"], "route": route}).encode())
    remove_abandoned(ticket.parent.iterdir(), STALE_SECONDS)
    # A key that a restarted gateway has seen before puts an error in the chat, so each try has its own.
    run_id = f"{delivery.wake.id}-{secrets.token_hex(4)}"
    # Our own may be those of another gateway.
    ours = dict.fromkeys(name for name in os.environ if name.startswith("OPENCLAW_"))
    variables = ours | launch["env"] | {"OATHKEEPER_WAKE": delivery.wake.id}
    if launch.get("port"):
        variables["OPENCLAW_GATEWAY_PORT"] = str(launch["port"])
    command = [*launch["command"], *arguments(address, delivery.prompt, run_id)]
    deadline = time.monotonic() + delivery.timeout

    def keep_waiting() -> bool:
        is_heard = _claimant(host, delivery) or time.monotonic() < deadline
        return bool(is_heard) and not host.stopping.is_set()

    done = programs.attend(command, variables, "/", keep_waiting)
    claimant = _claimant(host, delivery)
    return Accepted() if claimant not in (None, run_id) else outcome(done, address, began=bool(claimant))


def receipt(host: Host, delivery: Delivery) -> Outcome | None:
    """A try that is still queued does no harm: the plugin lets only one run of a wake begin."""
    return Accepted() if _claimant(host, delivery) else None


def outcome(done: programs.Finished, address: Address, *, began: bool) -> Outcome:
    answer = answer_in(done)
    result, error = answer.get("result"), answer.get("error")
    complaint = one_line(str(get(error, "message") or done.complaint), 300)
    if answer.get("status") in ("ok", "error") and isinstance(result, dict):
        return _finished(answer["status"], result, address) if began else Deferred("the chat has moved on")
    if get(error, "type") == "gateway_request_error":
        if began and _CHAT_IS_GONE.search(complaint):
            return Undeliverable(complaint)
        if began:
            return Unanswered(f"its turn failed: {complaint}")
        return (Undeliverable if get(error, "code") == "INVALID_REQUEST" else Refused)(complaint)
    if began:
        return Accepted()  # The gateway carries on without us, and even after a restart.
    return Unconfirmed(complaint) if done.status is None else Refused(complaint)


def answer_in(done: programs.Finished) -> dict[str, Any]:
    """Plugins may print lines before it."""
    output = "\n" + done.stdout
    with suppress(ValueError):
        return dict(json.JSONDecoder().raw_decode(output, output.rindex("\n{") + 1)[0])
    return {}


def _finished(status: str, result: dict[str, Any], address: Address) -> Outcome:
    """`deliverySucceeded` is true even for a reply that was suppressed, and "sent" is also said of errors."""
    by_tool = result.get("didDeliverSourceReplyViaMessageTool")
    shown = list(result.get("messagingToolSentTexts") or ()) if by_tool else []
    final = [each.get("text") or "" for each in result.get("payloads") or () if not each.get("isError")]
    sending = get(result, "deliveryStatus", "status")
    if status == "ok" and (sending == "sent" or address.chat.to is None):
        shown += final
    if text := spoken(shown):
        return Replied(text)
    if status == "ok" and spoken(final):
        return Unanswered(
            f"its reply was {sending or 'not sent'} ({get(result, 'deliveryStatus', 'reason')})"
        )
    return Unanswered("the agent stayed silent" if status == "ok" else "its turn failed")


def _ticket(host: Host, delivery: Delivery) -> Path:
    return host.home.state_dir / "openclaw-wakes" / delivery.wake.id


def _claimant(host: Host, delivery: Delivery) -> str | None:
    with suppress(FileNotFoundError):
        return _ticket(host, delivery).with_suffix(".began").read_text() or None
    return None
