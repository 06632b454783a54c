"""Noticing that the person has left a thread, which no hook reports until Codex unloads it a minute later.

Codex notes each slash command in a file, without the thread. So after one that leaves a thread, wakes wait
until the unloading shows which thread it was; and one that unloads that long after /new or /clear was reset.
"""

import threading
import time
import tomllib
from collections import defaultdict, deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oathkeeper.runtimes import tail
from oathkeeper.runtimes.tail import MISFIT
from oathkeeper.text import parse_json

RESETTING = ("new", "clear")
LEAVING = (*RESETTING, "quit", "exit")
UNLOAD_SECONDS = 60
EARLY_SECONDS, LATE_SECONDS = 1, 10


class Departure(NamedTuple):
    at: float
    command: str


class Departures:
    def __init__(self) -> None:
        self._seen: defaultdict[Path, deque[Departure]] = defaultdict(lambda: deque(maxlen=20))
        self._changed_at: dict[Path, float] = {}
        self._lock = threading.Lock()

    def follow(self, folder: Path) -> None:
        """Has `look` include this Codex home."""
        self._changed_at.setdefault(folder, 0)

    def look(self) -> None:
        """Call about once a second: the file has the time of only its latest command."""
        with self._lock:
            for folder, known in list(self._changed_at.items()):
                file = folder / "slash_command_usage.json"
                with suppress(*MISFIT, OSError):
                    if (at := tail.changed_at(file)) != known:
                        command = parse_json(file.read_bytes())[-1]
                        self._changed_at[folder] = at
                        if command in LEAVING:
                            self._seen[folder].append(Departure(at, command))

    def may_have_left(self, folder: Path, active_at: float) -> bool:
        """Whether a thread that was last active then may be about to unload."""
        since = self._since(folder, active_at)
        return bool(since) and time.time() < since[-1].at + _unload_seconds(folder) + LATE_SECONDS

    def was_reset(self, folder: Path, active_at: float, unloaded_at: float) -> bool:
        left_at = unloaded_at - _unload_seconds(folder)
        fitting = [
            e for e in self._since(folder, active_at) if -LATE_SECONDS < e.at - left_at < EARLY_SECONDS
        ]
        return bool(fitting) and all(each.command in RESETTING for each in fitting)

    def _since(self, folder: Path, moment: float) -> list[Departure]:
        self.follow(folder)
        self.look()
        with self._lock:
            return [each for each in self._seen[folder] if each.at > moment]


def _unload_seconds(folder: Path) -> float:
    with suppress(*MISFIT, OSError):
        return float(
            tomllib.loads((folder / "config.toml").read_text("utf-8-sig"))["thread_unload_delay_secs"]
        )
    return UNLOAD_SECONDS
