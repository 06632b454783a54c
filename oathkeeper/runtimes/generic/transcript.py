"""Generic events as JSON Lines, each with the time it happened in `at`."""

from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from oathkeeper.model.events import Event
from oathkeeper.runtimes.generic.event import GenericEvent
from oathkeeper.runtimes.transcripts import jsonl


def replay(path: Path, unreadable: Callable[[], None]) -> Iterator[Event] | None:
    if not jsonl.opens_with(path, lambda row: "event" in row and "conversation_id" in row):
        return None
    numbers = count()

    def read(row: jsonl.Row) -> list[Event]:
        at = jsonl.timestamp(row.get("at") or row["timestamp"])
        return [GenericEvent.model_validate(row).to_event(f"{path}:{next(numbers)}", at, waiting=False)]

    return jsonl.events(path, read, unreadable)
