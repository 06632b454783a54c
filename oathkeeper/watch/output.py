"""A file that work writes to, or a folder of them. Growth is progress, and certain words are the end."""

import os
import re
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from pathlib import Path

from oathkeeper import watch
from oathkeeper.config import Settings
from oathkeeper.model.records import Seen, Sight, Target

TAIL_BYTES = 256
MOST_BYTES = 16 * 2**20
MOST_FILES = 1000


def output_target(path: Path, *, ends: str | None = None, start: int | None = None) -> Target:
    """`ends` is a pattern of ours, looked for from byte `start` on, or else in the file's last line or so.

    A file with a `start` is a record of much else, so its growth shows nothing.
    """
    return Target(watcher="output", details={"path": str(path), "ends": ends, "start": start})


class Watcher(watch.Watcher):
    def look(self, settings: Settings) -> Sight:
        details = self.target.details
        try:
            return _look(Path(str(details["path"])), details.get("ends"), details.get("start"))
        except (OSError, ValueError):
            return Sight(Seen.UNSEEN)


def _look(path: Path, ends: object, start: object) -> Sight:
    found = path.stat()
    changed_at = found.st_mtime
    if path.is_dir():
        changed_at = max([changed_at, *(each.stat().st_mtime for each in islice(path.iterdir(), MOST_FILES))])
    elif ends and path.is_file():  # Opening a pipe or a device would block.
        first = start if isinstance(start, int) else found.st_size - TAIL_BYTES
        if _holds(path, str(ends), max(first, found.st_size - MOST_BYTES, 0), found.st_size):
            return Sight(Seen.ENDED)
    return Sight(Seen.RUNNING, moved_at=datetime.fromtimestamp(changed_at, UTC) if start is None else None)


@lru_cache(maxsize=1024)
def _holds(path: Path, pattern: str, first: int, last: int) -> bool:
    with path.open("rb") as file:
        return bool(re.search(pattern.encode(), os.pread(file.fileno(), max(last - first, 0), first)))
