"""Replays transcripts through detection and policy. It wakes nothing, stores nothing and calls no model."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path

from oathkeeper.audit.replay import Case, Replay
from oathkeeper.audit.report import Report
from oathkeeper.config import Settings
from oathkeeper.events import Event, TurnEnded
from oathkeeper.model import Key
from oathkeeper.runtimes.base import Runtime

SUFFIXES = (".jsonl", ".ndjson", ".json")
IDLE_CONVERSATIONS = 500
WAITING_CONVERSATIONS = 5000
"""One file may interleave any number of conversations. Beyond these, the longest silent is let go."""


def transcripts(paths: Iterable[Path]) -> list[Path]:
    """The files that are named, and those under the folders; newest first, so a fork outranks its parent."""
    found = {
        file.resolve()
        for path in paths
        for file in (
            (f for f in path.rglob("*") if f.suffix.lower() in SUFFIXES) if path.is_dir() else [path]
        )
        if file.is_file()
    }
    return sorted(found, key=lambda file: (-file.stat().st_mtime, file))


def audit(
    files: list[Path],
    runtimes: list[Runtime],
    settings: Settings,
    now: datetime,
    report: Report,
    progress: Callable[[], None] = lambda: None,
) -> None:
    """Adds the files to the report. `progress` is called after each turn and each file."""

    def unreadable() -> None:
        report.unreadable_lines += 1

    def counted(events: Iterator[Event]) -> Iterator[Event]:
        for event in events:
            yield event
            if isinstance(event, TurnEnded):
                report.turns += 1
                progress()

    for path in files:
        try:
            readers = (runtime.replay(path, unreadable) for runtime in runtimes)
            events = next((reader for reader in readers if reader is not None), None)
            if events is None:
                report.skipped[path] = "not a transcript in a known format"
            else:
                for case in cases(counted(events), settings, now):
                    report.add(case, path)
                report.files += 1
        except OSError as error:
            report.skipped[path] = error.strerror or str(error)
        progress()


def cases(events: Iterable[Event], settings: Settings, now: datetime) -> Iterator[Case]:
    """What became of each promise in the events."""
    offline = settings.model_copy(update={"ngram_filter": True, "llm_confirm": False, "llm_dedup": False})
    idle: OrderedDict[Key, Replay] = OrderedDict()
    waiting: OrderedDict[Key, Replay] = OrderedDict()
    for event in events:
        replay = waiting.pop(event.key, None) or idle.pop(event.key, None) or Replay(event.key, offline)
        yield from replay.feed(event)
        (waiting if replay.is_waiting else idle)[event.key] = replay
        if len(idle) > IDLE_CONVERSATIONS:
            idle.popitem(last=False)
        if len(waiting) > WAITING_CONVERSATIONS:
            yield from waiting.popitem(last=False)[1].finish(now)
    for replay in waiting.values():
        yield from replay.finish(now)
