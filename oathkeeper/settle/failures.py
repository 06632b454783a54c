"""Telling a runtime's words from its agent's: tokens for silence, errors, and when a usage limit ends."""

import re
from datetime import UTC, datetime, timedelta

from oathkeeper.lang.due import find_due
from oathkeeper.lang.progress import Words
from oathkeeper.model.dialect import Dialect, any_of
from oathkeeper.model.events import Failure

LONGEST_ERROR = 400
"""A longer message is the agent's, even if it opens on an error that it met."""
JUST_PAST = timedelta(minutes=2)
"""A clock time is given to the minute. One that has only just gone by does not mean tomorrow."""

_TICK = re.compile("[✅❌✔✓👍]")
_EPOCH = re.compile(r"\|(\d{10})\b")


def is_silence(text: str, dialect: Dialect) -> bool:
    if len(text) > LONGEST_ERROR or _TICK.search(text):
        return False
    return bool(any_of(dialect.silences, r"\W*", r"?\W*").fullmatch(text))


def failure_in(text: str, now: datetime, dialect: Dialect) -> Failure | None:
    """What the turn died of, if the text is a runtime's error. `now` is in the person's zone."""
    if len(text) > LONGEST_ERROR:
        return None
    said = Words.of(text).without("preamble", text).lstrip()
    if any_of(dialect.limits, r"\W*(?:(?:api )?error\W+(?:\d+\W+)?)?").match(said):
        return Failure(is_limit=True, resets_at=reset_time(text, now, dialect))
    return Failure() if any_of(dialect.errors, r"\W*").match(said) else None


def reset_time(text: str, now: datetime, dialect: Dialect) -> datetime | None:
    if epoch := _EPOCH.search(text):
        return datetime.fromtimestamp(int(epoch[1]), UTC)
    cue = any_of(dialect.resets, r"\b", r" (.{1,80})").search(text[:LONGEST_ERROR])
    if cue is None:
        return None
    if cue[1].startswith("in "):
        return find_due(cue[1], now)
    return find_due(f"at {cue[1]}", now - JUST_PAST) or find_due(f"in {cue[1]}", now)
