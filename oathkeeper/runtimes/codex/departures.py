"""Noticing that the person has left a thread, which no hook reports until Codex unloads it a minute later.

Codex notes each slash command in a file, without the thread. So after one that leaves a thread, wakes wait
until an unloading shows which thread it was; and one that unloads that long after /new or /clear was reset.
"""

import threading
import time
import tomllib
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from oathkeeper.model.text import parse_json
from oathkeeper.runtimes.transcripts import tail
from oathkeeper.runtimes.transcripts.tail import MISFIT

RESETTING = ("new", "clear")
QUITTING = ("quit", "exit")
UNLOAD_SECONDS = 60
EARLY_SECONDS, LATE_SECONDS = 1, 20


@dataclass
class Departure:
    at: float
    command: str
    thread: str | None = None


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
                        if command in RESETTING + QUITTING:
                            self._seen[folder].append(Departure(at, command))

    def may_have_left(self, folder: Path, thread: str, active_at: float) -> bool:
        """Whether a thread that was last active then may be about to unload."""
        candidates = self._candidates(folder, thread, active_at)
        return any(time.time() < each.at + _unload_seconds(folder) + LATE_SECONDS for each in candidates)

    def was_reset(self, folder: Path, thread: str, active_at: float, unloaded_at: float) -> bool:
        """Call when a thread unloads. The command that left it then holds up no other thread."""
        for each in self._candidates(folder, thread, active_at):
            # Without the daemon, quitting unloads at once.
            delays = [_unload_seconds(folder)] + [0] * (each.command in QUITTING)
            if any(-EARLY_SECONDS < unloaded_at - each.at - delay < LATE_SECONDS for delay in delays):
                each.thread = thread
                return each.command in RESETTING
        return False

    def _candidates(self, folder: Path, thread: str, active_at: float) -> list[Departure]:
        self.follow(folder)
        self.look()
        with self._lock:
            return [
                each for each in self._seen[folder] if each.at > active_at and each.thread in (None, thread)
            ]


def _unload_seconds(folder: Path) -> float:
    with suppress(*MISFIT, OSError):
        config = tomllib.loads((folder / "config.toml").read_text("utf-8-sig"))
        return float(config["thread_unload_delay_secs"])
    return UNLOAD_SECONDS
