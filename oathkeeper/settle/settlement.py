"""The judgement on one oath."""

from dataclasses import dataclass
from enum import Enum, auto

from oathkeeper.model.records import FoundPromise
from oathkeeper.model.text import one_line


class Fate(Enum):
    KEPT = auto()
    NEEDS_PERSON = auto()
    CALLED_OFF = auto()
    RESTATED = auto()
    MOVED = auto()
    """The person gave it another time."""
    REPEATS = auto()
    """It is owed every so often, and what it waits for has not come."""
    KEPT_FOR_NOW = auto()
    """It is owed every so often, and was kept this time."""
    ELSEWHERE = auto()
    """The talk has moved on to something else."""
    UNTOUCHED = auto()


@dataclass(frozen=True)
class Settlement:
    fate: Fate
    reason: str
    promise: FoundPromise | None = None
    """Its new wording or time. None for a bare "still running"."""
    takes: tuple[FoundPromise, ...] = ()
    """Those of the turn's promises that are this oath again, and so make no new one."""
    unsure: bool = False
    """Left open, but near enough that a language model should look."""


def quote(text: str) -> str:
    return f"“{one_line(text[:1000], 160)}”"
