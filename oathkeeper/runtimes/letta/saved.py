"""A list of messages saved from the API or from `letta messages list`, for `audit`."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import ValidationError

from oathkeeper.model.events import Event
from oathkeeper.model.records import Key
from oathkeeper.runtimes.letta.messages import ASSISTANT, Message, past_events

_OPENING = re.compile(r'\s*(?:\{\s*"messages"\s*:\s*)?\[\s*\{.*"message_type"', re.DOTALL)


def replay(path: Path, unreadable: Callable[[], None]) -> Iterator[Event] | None:
    with path.open("rb") as file:
        head = file.read(64 * 1024)
    is_ours = _OPENING.match(head.decode(json.detect_encoding(head), "ignore"))
    return _events(path, unreadable) if is_ours else None


def _events(path: Path, unreadable: Callable[[], None]) -> Iterator[Event]:
    conversations = defaultdict(list)
    for message in _messages(path, unreadable):
        key = Key("letta", message.agent_id or "", message.conversation_id or path.stem)
        conversations[key].append(message)
    for key, messages in conversations.items():
        # The API lists the newest first, and its dates are whole seconds, so the order in the file decides.
        first, last = messages[0], messages[-1]
        if (first.date, first.message_type == ASSISTANT) > (last.date, last.message_type == ASSISTANT):
            messages.reverse()
        yield from past_events(key, messages)


def _messages(path: Path, unreadable: Callable[[], None]) -> Iterator[Message]:
    try:
        saved = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        unreadable()
        return
    for row in saved["messages"] if isinstance(saved, dict) else saved:
        try:
            yield Message.model_validate(row)
        except ValidationError:
            unreadable()
