"""Who a commitment was made to. Pure functions that name a person only on that person's own lines."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from oathkeeper.commitments.records import Basis
from oathkeeper.commitments.transcript import Line, Speaker

LOOK_BACK_LINES = 2
LOOK_BACK_SECONDS = 90
OVERLAP_SECONDS = 5


class Counterparty(NamedTuple):
    people: list[Speaker]
    basis: Basis


UNATTRIBUTED = Counterparty([], "unattributed")


def look_back(lines: Sequence[Line], index: int, start: float | None) -> list[Line]:
    """The lines before `index` that are in one exchange with words said at `start`, oldest first."""
    found: list[Line] = []
    for line in reversed(lines[max(0, index - LOOK_BACK_LINES) : index]):
        if start is None or line.start is None or line.end is None or line.start >= start:
            break
        if not start - LOOK_BACK_SECONDS <= line.end <= start + OVERLAP_SECONDS:
            break
        found.insert(0, line)
    return found


def only_other_person(lines: Iterable[Line], roster: Iterable[Speaker]) -> Speaker | None:
    """The one person beside the user, if everyone who was there is accounted for."""
    others = _others(lines)
    if len(others) == 1 and others[0].name and all(each.name or each.is_user for each in roster):
        return others[0]
    return None


def resolve_counterparty(exchange: Iterable[Line], only_other: Speaker | None) -> Counterparty:
    """`exchange` is the cited lines with their look-back."""
    others = _others(exchange)
    if not others:
        return Counterparty([only_other], "conversation") if only_other else UNATTRIBUTED
    if not all(each.name for each in others):
        return UNATTRIBUTED
    return Counterparty(others, "speaker" if len(others) == 1 else "speakers")


def _others(lines: Iterable[Line]) -> list[Speaker]:
    return list(dict.fromkeys(line.speaker for line in lines if not line.speaker.is_user))
