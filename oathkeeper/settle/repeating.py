"""Promises that are owed again and again: "every 10 minutes, until it is done"."""

import re
from datetime import UTC, datetime, timedelta

from oathkeeper.lang.due import find_due
from oathkeeper.lang.progress import Words, says
from oathkeeper.lang.terms import terms
from oathkeeper.model.records import Backing, FoundPromise, Trigger
from oathkeeper.settle.statements import Says, Statement
from oathkeeper.settle.subject import is_reminder

DAY = timedelta(days=1)

_PERIODS = {"hourly": timedelta(hours=1), "daily": DAY, "weekly": 7 * DAY}
_NUMBER = re.compile(r"(?<![\w#:.])\d[\d,]*(?:\.\d+)?(?![\d:])")


def next_time(promise: FoundPromise, now: datetime) -> datetime | None:
    """When it is next owed after `now`, which is in the person's zone. None if it does not repeat."""
    period = promise.due_at and _period(promise.text, now)
    if not (promise.due_at and period):
        return None
    # Days keep their clock time when the clocks change, and shorter periods their length.
    first = promise.due_at.astimezone(UTC if period % DAY else now.tzinfo)
    return (first + (max((now - first) // period, 0) + 1) * period).astimezone(UTC)


def unless_polled(promise: FoundPromise, work: list[Backing], now: datetime) -> FoundPromise:
    """Beside a loop that has just been started, "every 15 seconds" is its pace, and no time for the agent."""
    is_polled = any(each.polls and each.first_seen_at == now for each in work)
    if not is_polled or next_time(promise, now) is None:
        return promise
    return promise.model_copy(update={"due_at": None, "trigger": Trigger.EVENT})


def awaits_condition(promise: FoundPromise) -> bool:
    return bool(says("until", promise.text)) and not is_reminder(promise)


def is_met(promise: FoundPromise, said: list[Statement]) -> bool:
    """Whether what it repeats until has come about."""
    until = says("until", promise.text)
    if until is None or is_reminder(promise):
        return False
    for side, sign in (("below", -1), ("above", 1)):
        if limit := says(side, promise.text):
            readings = (_number(each) for clause in said for each in _NUMBER.findall(clause.text))
            if (reading := next((each for each in readings if each != _number(limit[1])), None)) is not None:
                return sign * (reading - _number(limit[1])) > 0 and not any(s.has("negation") for s in said)
    awaited = terms(until[1])
    return any(
        each.says is Says.ENDED or (awaited and 2 * len(awaited & each.terms) > len(awaited))
        for each in said
        if each.is_assertion and not each.has("negation")
    )


def _period(text: str, now: datetime) -> timedelta | None:
    words, start = Words.of(text), now.astimezone(UTC)
    if every := words.search("every", text):
        for lead in words.texts("delay"):
            if then := find_due(lead + every[1], start):
                return then - start
    return next((period for name, period in _PERIODS.items() if words.search(name, text)), None)


def _number(digits: str) -> float:
    return float(digits.replace(",", ""))
