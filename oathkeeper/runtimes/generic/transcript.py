"""Generic events as JSON Lines, each with the time it happened in `at`."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import ValidationError

from oathkeeper.model.events import Event
from oathkeeper.model.records import digest
from oathkeeper.runtimes.generic.agents import Agents
from oathkeeper.runtimes.generic.event import GenericEvent
from oathkeeper.runtimes.transcripts import jsonl


def replay(path: Path, unreadable: Callable[[], None]) -> Iterator[Event] | None:
    if not jsonl.opens_with(path, lambda row: "event" in row and "conversation_id" in row):
        return None

    agents = Agents()

    def read(row: jsonl.Row) -> list[Event]:
        at = jsonl.timestamp(row.get("at") or row["timestamp"])
        # A line that is repeated, or a turn that is reported twice, has the same name.
        name = digest(row["conversation_id"], row["event"], row.get("turn_id") or row, length=20)
        try:
            event = GenericEvent.model_validate(row)
        except ValidationError as error:
            event = GenericEvent.salvaged(row, error)
        event.agent_id = agents.meant_by(event)
        return [event.to_event(name, at, waiting=False, is_here=False)]

    return jsonl.events(path, read, unreadable)
