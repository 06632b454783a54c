"""A live transcript, read on from where the last look stopped, by the same code that replays a whole one."""

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from oathkeeper.runtimes.transcripts import jsonl
from oathkeeper.runtimes.transcripts.tail import FARTHEST, MISFIT

FOLLOWED = 64
PATIENCE_SECONDS = 0.6
"""A runtime may run its hook a moment before it writes the rows of the turn."""
CLOCK_SLACK = timedelta(milliseconds=50)


class RowReader(Protocol):
    def read(self, row: jsonl.Row) -> object: ...


R = TypeVar("R", bound=RowReader)


@dataclass
class _Place(Generic[R]):
    reader: R
    position: int


class Following(Generic[R]):
    def __init__(self, start: Callable[[Path], R]) -> None:
        self._start = start
        self._places: OrderedDict[Path, _Place[R]] = OrderedDict()
        self._lock = threading.Lock()

    def up_to(self, path: Path, at: datetime, is_complete: Callable[[R], bool] = lambda _: True) -> R:
        """The reader, once it has had the rows written by then. Of a missing file it has had none."""
        with self._lock:
            place = self._places.pop(path, None)
            # Opening a pipe or a device would block.
            size = os.path.getsize(path) if os.path.isfile(path) else 0
            if place is None or not 0 <= size - place.position <= FARTHEST:
                place = _Place(self._start(path), max(size - FARTHEST, 0))
            self._places[path] = place
            if len(self._places) > FOLLOWED:
                self._places.popitem(last=False)
            while size:
                _advance(place, path, at + CLOCK_SLACK)
                if is_complete(place.reader) or time.time() > at.timestamp() + PATIENCE_SECONDS:
                    break
                time.sleep(0.03)
            return place.reader

    def position(self, path: Path) -> int:
        """How many of its bytes have been read."""
        place = self._places.get(path)
        return place.position if place else 0


def _advance(place: _Place[R], path: Path, at: datetime) -> None:
    with suppress(OSError), path.open("rb") as file:
        file.seek(place.position)
        for line in file:
            if not line.endswith(b"\n"):
                return
            row = jsonl.parse(line)
            with suppress(*MISFIT):
                if row and "timestamp" in row and jsonl.timestamp(row["timestamp"]) > at:
                    return
                place.reader.read(row or {})
            place.position += len(line)
