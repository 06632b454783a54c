"""How a session was left. Its own file does not say: /clear is recorded in that of the next session."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import islice
from pathlib import Path

from oathkeeper.model.events import Closed, Event, Reset
from oathkeeper.model.records import Key
from oathkeeper.runtimes.transcripts import jsonl, tail
from oathkeeper.runtimes.transcripts.tail import MISFIT

CLEAR = "<command-name>/clear</command-name>"
OPENING_ROWS = 20
SAME_MOMENT = timedelta(seconds=3)


def last_event(key: Key, path: Path) -> Event:
    """For a file that ends as a session's does. Its last rows have no time, so the file's own stands in."""
    at = datetime.fromtimestamp(tail.changed_at(path), UTC)
    clears = _clears(path.parent, tail.changed_at(path.parent))
    is_cleared = any(other != path and abs(then - at) < SAME_MOMENT for other, then in clears)
    return (Reset if is_cleared else Closed)(key=key, at=at, id="left")


@lru_cache(maxsize=64)
def _clears(folder: Path, _changed_at: float) -> list[tuple[Path, datetime]]:
    """The project's sessions that began with /clear, and when."""
    found = []
    for path in filter(Path.is_file, folder.glob("*.jsonl")):
        with suppress(OSError):
            for row in islice(jsonl.rows(path), OPENING_ROWS):
                with suppress(*MISFIT):
                    if row and row["message"]["content"].startswith(CLEAR):
                        found.append((path, jsonl.timestamp(row["timestamp"])))
    return found
