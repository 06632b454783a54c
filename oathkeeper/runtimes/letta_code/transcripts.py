"""The conversations that Letta Code's local backend keeps on disk, for `audit`."""

import base64
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from oathkeeper.model.events import Event
from oathkeeper.model.records import Key
from oathkeeper.runtimes.letta.messages import SUBAGENT_TAG, Message, past_events


def paths() -> list[Path]:
    root = os.environ.get("LETTA_LOCAL_BACKEND_DIR") or Path.home() / ".letta" / "lc-local-backend"
    return sorted(Path(root).glob("conversations/*/messages.jsonl"))


def replay(path: Path, unreadable: Callable[[], None]) -> Iterator[Event] | None:
    """Other programs write this format too, but only Letta's messages name an agent and a conversation."""
    try:
        with path.open("rb") as file:
            if json.loads(file.readline(4096))["type"] != "session":
                return None
            about = json.loads(file.readline())["message"]["metadata"]
        key = Key("letta-code", str(about["agent_id"]), str(about["conversation_id"]))
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return iter(()) if _is_subagent(path, key.agent_id) else past_events(key, _messages(path, unreadable))


def _is_subagent(path: Path, agent_id: str) -> bool:
    name = base64.urlsafe_b64encode(agent_id.encode()).decode().rstrip("=")
    try:
        return (
            SUBAGENT_TAG in json.loads((path.parent / "../../agents" / f"{name}.json").read_bytes())["tags"]
        )
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _messages(path: Path, unreadable: Callable[[], None]) -> Iterator[Message]:
    seen = set()
    with path.open("rb") as file:
        for line in file:
            try:
                row = json.loads(line) if line.strip() else {"type": "blank"}
                # A message that is edited later is written again.
                if row["type"] == "message" and (name := _identity(row)) not in seen:
                    seen.add(name)
                    yield from _expand(row)
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                unreadable()


def _identity(row: dict[str, Any]) -> int:
    """Two processes that wrote at once give different messages one id."""
    return hash((row["message"]["id"], row["message"].get("timestamp")))


def _expand(row: dict[str, Any]) -> list[Message]:
    """One stored message, in the shape in which Letta lists it."""
    message, listed = row["message"], []
    role, content = message["role"], message.get("content") or []
    if role == "toolResult":
        status = "error" if message.get("isError") else "success"
        listed.append(
            {"message_type": "tool_return_message", "tool_call_id": message["toolCallId"], "status": status}
        )
    elif message.get("stopReason") in ("aborted", "error"):
        return []
    else:
        listed.append({"message_type": f"{role}_message", "content": content})
        for part in content if isinstance(content, list) else ():
            if part["type"] == "toolCall":
                call = {"name": part["name"], "arguments": part["arguments"], "tool_call_id": part["id"]}
                listed.append({"message_type": "tool_call_message", "tool_call": call})
    return [Message.model_validate({"id": row["id"], "date": row["timestamp"], **each}) for each in listed]
