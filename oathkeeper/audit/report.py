"""The audit's tally, in memory that does not grow with the text read."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from oathkeeper.audit.replay import Case, Ending, Sent
from oathkeeper.model.records import Cause, Key

HANGING = (Ending.CHASED, Ending.DROPPED)
MOST_TURNS = 500_000
"""Of this many, a turn that another file repeats is counted once."""
REASONS = {
    Cause.TIME: "its time had come",
    Cause.IDLE: "nothing was running",
    Cause.STALLED: "its work showed no progress",
    Cause.JOB_MISSED: "its scheduled job did not fire",
    Cause.WORK_ENDED: "its work had ended",
    Cause.TURN_DIED: "a turn died",
    Cause.LIMIT_RESET: "a usage limit stopped the agent",
    Cause.RECHECK: "the last wake brought no result",
    Cause.UNWATCHED: "what it waited on could no longer be watched",
}


class Finding(NamedTuple):
    """As much of a case as the report needs, which is little enough to keep a file's worth."""

    key: Key
    turn: str
    words: str
    promised_at: datetime
    ending: Ending
    wakes: list[Sent]
    wake_at: datetime | None
    waited: float | None

    @classmethod
    def of(cls, case: Case) -> "Finding":
        waited = None if case.waited is None else case.waited.total_seconds()
        promise = case.key, case.turn, case.first_words, case.oath.created_at
        return cls(*promise, case.ending, case.wakes, case.first_wake_at, waited)


@dataclass
class Report:
    worst_count: int = 5
    files: int = 0
    turns: int = 0
    unreadable_lines: int = 0
    skipped: dict[Path, str] = field(default_factory=dict)
    """Each file that was not read, with the reason."""
    endings: Counter[Ending] = field(default_factory=Counter)
    wakes: list[tuple[Sent, Finding, Path]] = field(default_factory=list)
    waits: dict[str, list[float]] = field(default_factory=lambda: {"kept_unaided": [], "left_hanging": []})
    worst: list[tuple[Finding, Path]] = field(default_factory=list)
    _counted: set[int] = field(default_factory=set)

    _turns: set[int] = field(default_factory=set)

    def count_turn(self, mark: int) -> None:
        self.turns += mark not in self._turns
        if len(self._turns) < MOST_TURNS:
            self._turns.add(mark)

    def add(self, case: Finding, path: Path) -> None:
        # A forked session's file repeats the turns of its parent.
        mark = hash((case.key.runtime, case.turn, case.promised_at, case.words))
        if mark in self._counted:
            return
        self._counted.add(mark)
        self.endings[case.ending] += 1
        self.wakes += [(wake, case, path) for wake in case.wakes]
        if case.waited is not None and case.ending in (Ending.KEPT, *HANGING):
            group = "left_hanging" if case.ending in HANGING else "kept_unaided"
            self.waits[group].append(case.waited)
        if case.ending in (*HANGING, Ending.OPEN_AT_END):
            self.worst.append((case, path))
            self.worst.sort(
                key=lambda each: (each[0].ending in HANGING, each[0].waited or 0, each[0].promised_at)
            )
            del self.worst[: max(len(self.worst) - self.worst_count, 0)]

    def as_json(self) -> dict[str, Any]:
        return {
            "files": self.files,
            "turns": self.turns,
            "unreadable_lines": self.unreadable_lines,
            "skipped_files": [{"path": str(path), "reason": why} for path, why in self.skipped.items()],
            "promises": self.endings.total(),
            "left_hanging": sum(self.endings[ending] for ending in HANGING),
            **{ending.value: self.endings[ending] for ending in Ending},
            "wakes": len(self.wakes),
            "spare_wakes": sum(case.ending == Ending.KEPT for _, case, _ in self.wakes),
            "wake_list": [_wake_json(*each) for each in sorted(self.wakes, key=lambda each: each[0].at)],
            "waited_seconds": {
                group: {"median": median(waits), "longest": max(waits)} if waits else None
                for group, waits in self.waits.items()
            },
            "worst": [_case_json(case, path) for case, path in reversed(self.worst)],
        }


def _wake_json(wake: Sent, case: Finding, path: Path) -> dict[str, Any]:
    return {
        "at": wake.at.isoformat(),
        "cause": wake.cause.value,
        "reason": REASONS[wake.cause],
        "promise": wake.words,
        "outcome": case.ending.value,
        "runtime": case.key.runtime,
        "conversation_id": case.key.conversation_id,
        "path": str(path),
    }


def _case_json(case: Finding, path: Path) -> dict[str, Any]:
    return {
        "promise": case.words,
        "outcome": case.ending.value,
        "promised_at": case.promised_at.isoformat(),
        "wake_at": case.wake_at.isoformat() if case.wake_at else None,
        "waited_seconds": case.waited,
        "runtime": case.key.runtime,
        "conversation_id": case.key.conversation_id,
        "path": str(path),
    }
