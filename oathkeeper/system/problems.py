"""What has gone wrong lately, one entry a topic, kept in a file for `status` to show."""

import contextlib
import json
import logging
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypedDict

from oathkeeper.model.text import one_line
from oathkeeper.system.files import write_atomically

log = logging.getLogger(__name__)

SHOWN_FOR = timedelta(hours=24)
MAX_TOPICS = 50


class Problem(TypedDict):
    message: str
    count: int
    last_at: str


class Problems:
    def __init__(self, state_dir: Path) -> None:
        self._file = state_dir / "problems.json"
        self._lock = threading.Lock()
        self._problems: dict[str, Problem] = {}
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            self._problems = _recent(json.loads(self._file.read_bytes()))

    def current(self) -> list[Problem]:
        with self._lock:
            return list(_recent(self._problems).values())

    def report(self, topic: str, message: str) -> None:
        log.warning("%s", one_line(message, 2000))
        with self._lock:
            earlier = self._problems.pop(topic, None)
            self._problems[topic] = Problem(
                message=one_line(message, 600),
                count=earlier["count"] + 1 if earlier else 1,
                last_at=datetime.now(UTC).isoformat(),
            )
            self._save()

    def clear(self, topic: str) -> None:
        with self._lock:
            if self._problems.pop(topic, None):
                self._save()

    def _save(self) -> None:
        self._problems = _recent(self._problems)
        # A full disk is one of the problems. A running daemon still tells it from memory.
        with contextlib.suppress(OSError):
            write_atomically(self._file, json.dumps(self._problems).encode())


def _recent(problems: dict[str, Problem]) -> dict[str, Problem]:
    since = datetime.now(UTC) - SHOWN_FOR
    latest = list(problems.items())[-MAX_TOPICS:]
    return {topic: each for topic, each in latest if datetime.fromisoformat(each["last_at"]) > since}
