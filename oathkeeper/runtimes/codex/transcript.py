"""Codex's rollout files. One reader serves `audit`, and adds what the hooks leave out."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from oathkeeper.model.events import Event, Failure, Observed, ToolCall, TurnEnded, TurnStarted
from oathkeeper.model.records import PROMPT_MARKER, Backing, Key
from oathkeeper.model.text import clip
from oathkeeper.runtimes.transcripts import jsonl
from oathkeeper.runtimes.transcripts.tail import MISFIT
from oathkeeper.watch import file

KEPT_CHARACTERS = 4000
KEPT_CALLS = 200
KEPT_IDS = 50_000

_KINDS = ("session_meta", "event_msg", "response_item")
_NOT_TYPED = ("<environment_context>", "<user_instructions>", "<turn_aborted>", "<skill>", "# AGENTS.md")
_LEFT_RUNNING = re.compile(r"Process running with session ID (\d+)")
_SPAWNED = re.compile(r'^\{"agent_id": ?"([\w-]+)"')
_REPORTED = re.compile(r'"agent_(?:path|id)": ?"([\w-]+)"')


def replay(path: Path, unreadable: Callable[[], None]) -> Iterator[Event] | None:
    if not jsonl.opens_with(path, lambda row: row.get("type") in _KINDS and "payload" in row):
        return None
    return _events(path, unreadable)


def _events(path: Path, unreadable: Callable[[], None]) -> Iterator[Event]:
    session = Session(path)
    yield from jsonl.events(path, jsonl.once(session.read, _identity, KEPT_IDS), unreadable)
    yield from session.end_unmarked_turn()


def _identity(row: jsonl.Row) -> object:
    is_spoken = row.get("payload", {}).get("type") in ("message", "task_complete")
    return (row["timestamp"], str(row["payload"])[:500]) if is_spoken else None


class Session:
    """Older versions mark no turn's end. There a turn ends where the next prompt begins."""

    def __init__(self, path: Path) -> None:
        self.ended: TurnEnded | None = None
        """The latest turn, once it is over."""
        self.calls: list[ToolCall] = []
        """The turn's calls to MCP tools, which may send or schedule."""
        self._path, self._key = path, Key("codex", "", path.stem)
        self._is_subagent = False
        self._prompt = ""
        self._last_words: tuple[datetime, str] | None = None
        self._resets_at: datetime | None = None
        self._asked: dict[str, tuple[str, dict[str, Any]]] = {}
        self._running: dict[str, str] = {}

    def backing(self, start: int | None = None) -> list[Backing]:
        """The commands and sub-agents that are running. The file records their ends, from byte `start` on."""
        return [
            Backing(
                id=name,
                description=description,
                ends_silently=True,
                targets=[] if start is None else [file.target(self._path, ends=_end_of(name), start=start)],
            )
            for name, description in self._running.items()
        ]

    def read(self, row: jsonl.Row) -> list[Event]:
        if self._is_subagent or row.get("type") not in _KINDS:
            return []
        payload, at = row["payload"], jsonl.timestamp(row["timestamp"])
        if row["type"] == "session_meta":
            self._key = self._key._replace(
                conversation_id=str(payload.get("id") or self._key.conversation_id)
            )
            self._is_subagent = "subagent" in str((payload.get("thread_source"), payload.get("source")))
            return []
        match kind := payload.get("type") or "":
            case "message":
                return self._message(payload, at)
            case "task_started":
                self.ended = None
            case "task_complete":
                return self._completed(payload, at)
            case "turn_aborted":
                return self._end(at, "", interrupted=True)
            case "token_count":
                self._resets_at = _reset_time(payload.get("rate_limits") or {})
            case "item_completed" | "exec_command_end":
                return self._finished(payload.get("item") or payload, at)
            case "function_call_output":
                self._returned(payload)
            case _ if kind.endswith("_call"):
                self._called(payload)
        return []

    def end_unmarked_turn(self) -> list[Event]:
        return self._end(*self._last_words) if self._last_words else []

    def _message(self, payload: dict[str, Any], at: datetime) -> list[Event]:
        text = "\n".join(part.get("text", "") for part in payload["content"]).lstrip()
        if payload["role"] == "assistant":
            self._last_words = (at, text)
        elif text.startswith("<subagent_notification>"):
            return self._over(_REPORTED.findall(text[:200]), at)  # It starts no turn.
        elif payload["role"] == "user" and not text.startswith(_NOT_TYPED):
            found = self.end_unmarked_turn()
            is_continued = text.startswith("<hook_prompt") and PROMPT_MARKER in text
            self._prompt = text[text.index(PROMPT_MARKER) if is_continued else 0 :][:KEPT_CHARACTERS]
            self.ended, self.calls = None, []
            return [*found, TurnStarted(key=self._key, at=at, id=self._id(at), user_text=self._prompt)]
        return []

    def _called(self, payload: dict[str, Any]) -> None:
        self._last_words = None
        with suppress(*MISFIT):
            self._asked[payload["call_id"]] = payload["name"], dict(json.loads(payload["arguments"]))
        if len(self._asked) > KEPT_CALLS:
            del self._asked[next(iter(self._asked))]

    def _returned(self, payload: dict[str, Any]) -> None:
        name, given = self._asked.pop(payload.get("call_id", ""), ("", {}))
        output = str(payload.get("output"))[:2000]
        if started := _LEFT_RUNNING.search(output[:200]) or _SPAWNED.match(output):
            self._running.setdefault(started[1], clip(str(given.get("cmd") or "sub-agent"), 300))
        elif name == "send_input" and given.get("target"):
            self._running[str(given["target"])] = "sub-agent"
        elif name in ("write_stdin", "close_agent"):
            self._running.pop(str(given.get("session_id") or given.get("target")), None)
        if len(self._running) > KEPT_CALLS:
            del self._running[next(iter(self._running))]

    def _finished(self, item: dict[str, Any], at: datetime) -> list[Event]:
        if item.get("type") == "McpToolCall":
            name, arguments = f"mcp__{item['server']}__{item['tool']}", dict(item["arguments"] or {})
            call = ToolCall(name, arguments, item["status"] == "completed", item["id"])
            self.calls = [*self.calls[-KEPT_CALLS:], call]
        return self._over([str(item.get("process_id"))], at)

    def _over(self, names: list[str], at: datetime) -> list[Event]:
        ended = frozenset(name for name in names if self._running.pop(name, None) is not None)
        return [Observed(key=self._key, at=at, id=self._id(at), ended=ended)] if ended else []

    def _completed(self, payload: dict[str, Any], at: datetime) -> list[Event]:
        if error := payload.get("error"):
            is_limit = error.get("codex_error_info") == "usage_limit_exceeded"
            failure = Failure(is_limit=is_limit, resets_at=self._resets_at if is_limit else None)
            return self._end(at, str(error.get("message") or ""), failure=failure)
        said = payload.get("last_agent_message") or (self._last_words[1] if self._last_words else "")
        return self._end(at, str(said))

    def _end(
        self, at: datetime, text: str, *, interrupted: bool = False, failure: Failure | None = None
    ) -> list[Event]:
        prompt, self._prompt, self._last_words = self._prompt, "", None
        self.ended = TurnEnded(
            key=self._key,
            at=at,
            id=self._id(at),
            text=text,
            user_text=prompt,
            automatic=prompt.startswith(("<hook_prompt", PROMPT_MARKER)),
            interrupted=interrupted,
            failure=failure,
            backing=self.backing(),
            tool_calls=self.calls,
        )
        return [self.ended]

    def _id(self, at: datetime) -> str:
        return f"{self._key.conversation_id}:{at.isoformat()}"


def _end_of(name: str) -> str:
    if name.isdecimal():
        return rf'"process_id": ?"{name}"'
    return rf"<subagent_notification>[^\n]{{0,40}}{re.escape(name)}"


def _reset_time(limits: dict[str, Any]) -> datetime | None:
    """Of the windows that are used up, the one that ends last."""
    windows = (limits.get(name) or {} for name in ("primary", "secondary"))
    ends = [
        each["resets_at"] for each in windows if each.get("used_percent", 0) >= 100 and each.get("resets_at")
    ]
    return datetime.fromtimestamp(max(ends), UTC) if ends else None
