"""Letta's messages, as the API and Letta Code both list them, and the turns that they make up."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator

from oathkeeper.model.events import Event, ToolCall, TurnEnded, TurnStarted
from oathkeeper.model.records import Key
from oathkeeper.model.shapes import Shape

USER, ASSISTANT, APPROVAL_REQUEST = "user_message", "assistant_message", "approval_request_message"
SUBAGENT_TAG = "role:subagent"

# The server leaves the offset off some of its times, which are all in UTC.
Time = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]

_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)
_AUTOMATIC = re.compile(r'<task-notification>|Scheduled task ".*" is firing\.')


class Part(Shape):
    text: str = ""


class Call(Shape):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None
    tool_call_id: str | None = None


class Message(Shape):
    id: str
    date: Time
    message_type: str
    content: str | list[Part] | None = None
    otid: str | None = None
    run_id: str | None = None
    agent_id: str | None = None
    conversation_id: str | None = None
    tool_call: Call | None = None
    tool_calls: list[Call] | Call | None = None
    tool_call_id: str | None = None
    tool_return: object = None
    status: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content)
        return self.content or ""

    @property
    def calls(self) -> list[Call]:
        calls = self.tool_calls or self.tool_call or []
        return calls if isinstance(calls, list) else [calls]


def typed_text(prompt: str) -> str:
    """A user message without the notes that Letta Code adds to it."""
    return _REMINDER.sub("", prompt).strip()


def is_automatic(user_text: str) -> bool:
    return bool(_AUTOMATIC.match(user_text))


@dataclass
class Turn:
    user_text: str = ""
    text: str = ""
    calls: dict[str, ToolCall] = field(default_factory=dict)
    first: Message | None = None
    last: Message | None = None
    """Of the user's, the agent's and the tools' messages, as `first` is."""

    @classmethod
    def of(cls, messages: Iterable[Message]) -> "Turn":
        turn = cls()
        for message in messages:
            turn.add(message)
        return turn

    @property
    def has_reply(self) -> bool:
        return self.last is not None and self.last.message_type == ASSISTANT

    def add(self, message: Message) -> None:
        if message.message_type == USER:
            self.user_text = typed_text(message.text) or self.user_text
        elif message.message_type == ASSISTANT:
            goes_on = self.has_reply and self.last and self.last.id != message.id
            self.text = f"{self.text}\n\n{message.text}" if goes_on else message.text
        elif message.message_type == "tool_return_message":
            if call := self.calls.get(message.tool_call_id or ""):
                self.calls[call.id] = replace(call, succeeded=message.status != "error")
        elif message.calls:
            for each in message.calls:
                name = each.tool_call_id or message.id
                self.calls[name] = ToolCall(each.name or "", _arguments(each), id=name)
        else:
            return
        self.first, self.last = self.first or message, message

    def ended(self, key: Key, name: str, at: datetime, *, interrupted: bool) -> TurnEnded:
        return TurnEnded(
            key=key,
            at=at,
            id=name,
            text=self.text,
            user_text=self.user_text,
            automatic=is_automatic(self.user_text),
            interrupted=interrupted,
            tool_calls=list(self.calls.values()),
            is_here=False,
        )


def turns(messages: Iterable[Message]) -> Iterator[Turn]:
    """The turns of one conversation's history, given oldest first."""
    turn = Turn()
    for message in messages:
        if message.message_type == USER and turn.has_reply:
            yield turn
            turn = Turn()
        turn.add(message)
    yield turn


def past_events(key: Key, messages: Iterable[Message]) -> Iterator[Event]:
    for turn in turns(messages):
        if turn.first and turn.last:
            name = f"{turn.last.id} {turn.last.date}"
            yield TurnStarted(key=key, at=turn.first.date, id=name, user_text=turn.user_text)
            yield turn.ended(key, name, turn.last.date, interrupted=not turn.has_reply)


def _arguments(call: Call) -> dict[str, Any]:
    arguments = call.arguments
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = json.loads(arguments)
    return arguments if isinstance(arguments, dict) else {}
