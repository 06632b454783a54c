"""Codex's rollout files, as the events that its hooks would have sent.

Tool calls are left out: nothing that Codex can start brings its agent back.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from oathkeeper.model.events import Event, TurnEnded, TurnStarted
from oathkeeper.model.records import Key
from oathkeeper.runtimes.transcripts import jsonl

KEPT_CHARACTERS = 4000

_KINDS = ("session_meta", "event_msg", "response_item")
_NOT_TYPED = ("<environment_context>", "<user_instructions>", "<turn_aborted>", "<skill>", "# AGENTS.md")
_AUTOMATIC = ("<hook_prompt", "<subagent_notification>")


def replay(path: Path, unreadable: Callable[[], None]) -> Iterator[Event] | None:
    if not jsonl.opens_with(path, lambda row: row.get("type") in _KINDS and "payload" in row):
        return None
    return _events(path, unreadable)


def _events(path: Path, unreadable: Callable[[], None]) -> Iterator[Event]:
    session = _Session(Key("codex", "", path.stem))
    yield from jsonl.events(path, session.read, unreadable)
    yield from session.end_unmarked_turn()


class _Session:
    """Older versions mark no turn's end. There a turn ends where the next prompt begins."""

    def __init__(self, key: Key) -> None:
        self._key = key
        self._is_subagent = False
        self._prompt = ""
        self._last_words: tuple[datetime, str] | None = None

    def read(self, row: jsonl.Row) -> list[Event]:
        if self._is_subagent or row.get("type") not in _KINDS:
            return []
        payload, at = row["payload"], jsonl.timestamp(row["timestamp"])
        kind = payload.get("type") or ""
        if row["type"] == "session_meta":
            self._key = self._key._replace(
                conversation_id=str(payload.get("id") or self._key.conversation_id)
            )
            self._is_subagent = "subagent" in str((payload.get("thread_source"), payload.get("source")))
        elif kind == "task_complete":
            said = payload.get("last_agent_message") or (self._last_words[1] if self._last_words else "")
            return self._end(at, str(said))
        elif kind == "turn_aborted":
            return self._end(at, "", interrupted=True)
        elif kind.endswith("_call"):
            self._last_words = None
        elif kind == "message":
            text = "\n".join(part.get("text", "") for part in payload["content"])
            if payload["role"] == "assistant":
                self._last_words = (at, text)
            elif payload["role"] == "user" and not text.lstrip().startswith(_NOT_TYPED):
                found = self.end_unmarked_turn()
                self._prompt = text[:KEPT_CHARACTERS]
                return [*found, TurnStarted(key=self._key, at=at, id=self._id(at), user_text=self._prompt)]
        return []

    def end_unmarked_turn(self) -> list[Event]:
        return self._end(*self._last_words) if self._last_words else []

    def _end(self, at: datetime, text: str, *, interrupted: bool = False) -> list[Event]:
        prompt, self._prompt, self._last_words = self._prompt, "", None
        ended = TurnEnded(
            key=self._key,
            at=at,
            id=self._id(at),
            text=text,
            user_text=prompt,
            automatic=prompt.startswith(_AUTOMATIC),
            interrupted=interrupted,
        )
        return [ended]

    def _id(self, at: datetime) -> str:
        return f"{self._key.conversation_id}:{at.isoformat()}"
