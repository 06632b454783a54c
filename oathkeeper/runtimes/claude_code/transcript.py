"""Claude Code's session files, as the events that its hooks would have sent."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from oathkeeper.model.events import Event, Reset, ToolCall, TurnEnded, TurnStarted
from oathkeeper.model.records import Backing, Key
from oathkeeper.runtimes.transcripts import jsonl

KEPT_CALLS = 200
KEPT_CHARACTERS = 4000

_BACKGROUND_TOOLS = {"Monitor", "Workflow"}
_STOPPING_TOOLS = {"TaskStop", "KillShell", "KillBash"}
_ENDED_TASK = re.compile(r"(?s)<task-id>([^<]+)</task-id>.{0,600}?<status>(?!running)")


def replay(path: Path, unreadable: Callable[[], None]) -> Iterator[Event] | None:
    if not jsonl.opens_with(path, lambda row: "sessionId" in row and "type" in row):
        return None
    return _events(path, unreadable)


def _events(path: Path, unreadable: Callable[[], None]) -> Iterator[Event]:
    session = _Session(Key("claude-code", "", path.stem))
    yield from jsonl.events(path, session.read, unreadable)
    yield from session.end_turn()


@dataclass
class _Turn:
    at: datetime
    id: str
    prompt: str = ""
    automatic: bool = False
    is_answered: bool = False
    text: str | None = None
    """None while the agent is in the middle of its work."""
    calls: dict[str, ToolCall] = field(default_factory=dict)


class _Session:
    """A file marks no turn's end in every version, so a turn ends where the next prompt begins."""

    def __init__(self, key: Key) -> None:
        self._key = key
        self._turn: _Turn | None = None
        self._tasks: dict[str, Backing] = {}

    def read(self, row: jsonl.Row) -> list[Event]:
        kind = row.get("type")
        if row.get("isSidechain") or row.get("isCompactSummary"):
            return []
        if kind == "attachment" and self._turn and self._turn.text is None:
            # A task that ends during a turn is reported to that turn, and starts none.
            self._notified(str(row["attachment"].get("prompt")))
        if kind not in ("user", "assistant"):
            return []
        content = row["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        at = jsonl.timestamp(row["timestamp"])
        if kind == "assistant":
            return self._said(row, at, text, blocks)
        results = [block for block in blocks if block["type"] == "tool_result"]
        for result in results:
            self._returned(result, row.get("toolUseResult"))
        return [] if results else self._prompted(row, at, text)

    def end_turn(self) -> list[Event]:
        turn, self._turn = self._turn, None
        if turn is None or not turn.is_answered:
            return []
        ended = TurnEnded(
            key=self._key,
            at=turn.at,
            id=turn.id,
            text=turn.text or "",
            user_text=turn.prompt,
            automatic=turn.automatic,
            interrupted=turn.text is None,
            backing=list(self._tasks.values()),
            tool_calls=list(turn.calls.values()),
        )
        return [ended]

    def _prompted(self, row: jsonl.Row, at: datetime, text: str) -> list[Event]:
        turn = self._turn
        if text.startswith("[Request interrupted by user"):
            if turn:
                turn.text = None
            return self.end_turn()
        if row.get("isMeta") and turn and turn.text is None:
            return []  # A skill's text or a hook's note, inside the running turn.
        origin = (row.get("origin") or {}).get("kind", "human")
        automatic = origin != "human" or bool(row.get("isMeta")) or text.startswith("<task-notification>")
        found = self.end_turn()
        self._notified(text)
        self._turn = _Turn(at, str(row.get("uuid", at)), text[:KEPT_CHARACTERS], automatic)
        if "<command-name>/clear</command-name>" in text[:200]:
            found.append(Reset(key=self._key, at=at, id=self._turn.id))
        return found

    def _said(self, row: jsonl.Row, at: datetime, text: str, blocks: list[Any]) -> list[Event]:
        uses = [
            ToolCall(b["name"], _brief(b["input"]), id=b["id"]) for b in blocks if b["type"] == "tool_use"
        ]
        turn = self._turn = self._turn or _Turn(at, str(row.get("uuid", at)))
        found: list[Event] = []
        if not turn.is_answered:
            found.append(TurnStarted(key=self._key, at=turn.at, id=turn.id, user_text=turn.prompt))
        turn.at, turn.is_answered = at, True
        if uses or row.get("isApiErrorMessage"):
            turn.text = None
        elif text:
            turn.text = f"{turn.text}\n{text}" if turn.text else text
        turn.calls.update((call.id, call) for call in uses)
        while len(turn.calls) > KEPT_CALLS:
            del turn.calls[next(iter(turn.calls))]
        return found

    def _returned(self, result: jsonl.Row, details: object) -> None:
        if not self._turn or not (call := self._turn.calls.get(result["tool_use_id"])):
            return
        facts = details if isinstance(details, dict) else {}
        arguments = call.arguments
        if result.get("is_error"):
            self._turn.calls[call.id] = replace(call, succeeded=False)
        elif call.name in _STOPPING_TOOLS:
            self._tasks.pop(str(arguments.get("task_id") or arguments.get("shell_id")), None)
        elif (
            call.name in _BACKGROUND_TOOLS
            or arguments.get("run_in_background")
            or facts.get("backgroundTaskId")
            or facts.get("isAsync")
        ):
            name = str(
                facts.get("backgroundTaskId") or facts.get("agentId") or facts.get("taskId") or call.id
            )
            description = " ".join(str(arguments.get(key, "")) for key in ("description", "command"))
            self._tasks[name] = Backing(id=name, description=description.strip()[:200])
            if len(self._tasks) > KEPT_CALLS:
                del self._tasks[next(iter(self._tasks))]

    def _notified(self, text: str) -> None:
        for name in _ENDED_TASK.findall(text):
            self._tasks.pop(name, None)


def _brief(arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value[:KEPT_CHARACTERS] if isinstance(value, str) else value for key, value in arguments.items()
    }
