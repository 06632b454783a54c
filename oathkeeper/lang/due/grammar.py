"""The part of the grammar that no language owns: find pieces, join neighbours, and rank the phrases.

A language gives a table of rules, each a pattern for one piece ("Friday", "at 3", "in 5 minutes").
Every pattern matches a bounded stretch, and every look at the context is bounded, so the whole is linear.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from oathkeeper.lang.due.when import Length, When, merged

CONTEXT = 100
MOST_PHRASES = 8

Match = re.Match[str]
compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)
"""Compiles at first use: most clauses hold no time, and need none of the rules."""


class Strength(IntEnum):
    """How far a piece proves that a time is meant. A phrase needs as much as one `SURE`."""

    NONE = 0
    """Only modifies: "late", "two days before"."""
    WEAK = 1
    """Could be something else: "sat", "the 4th", "at 3"."""
    SURE = 2


Reader = Callable[[Match], When | None]
Weigher = Callable[[Match], Strength]


class Rule(NamedTuple):
    pattern: str
    read: Reader
    strength: Strength | Weigher = Strength.SURE


def fixed(when: When) -> Reader:
    return lambda _: when


class Phrase(NamedTuple):
    start: int
    end: int
    when: When
    strength: int


class Role(IntEnum):
    """What a phrase does in its clause, from the best claim to be the due time to none."""

    DUE = 0
    PERHAPS = 1
    OTHER = 2


@dataclass(frozen=True)
class Grammar:
    normalise: Callable[[str], str]
    rules: Mapping[str, Sequence[Rule]]
    """Each group is compiled and tried only if its key, a cheap pattern, is found in the text."""
    joint: str
    """What may stand between two pieces of one phrase."""
    divide: str
    """What keeps a day and a clock time apart when they stand in different places."""
    role: Callable[[str, When, str], Role]
    """From the text before a phrase, its meaning, and the text after it."""
    unit_hint: str
    """A cheap pattern that is found wherever a unit of time is, even before `normalise`."""
    job_length: Callable[[str], Length | None]

    def deadlines(self, clause: str) -> Iterator[When]:
        """What the clause may give as its due time, the likeliest first."""
        text = self.normalise(clause)
        ranked = [(self._role(text, each), each) for each in self._phrases(text)]
        ranked = [(role, each) for role, each in ranked if role < Role.OTHER]
        sure = [pair for pair in ranked if pair[1].strength >= Strength.SURE]
        due = [each for role, each in ranked if role is Role.DUE][:MOST_PHRASES]
        for _, phrase in sorted(sure, key=lambda pair: pair[0])[:MOST_PHRASES]:
            yield next(filter(None, (self._completed(text, phrase, other) for other in due)), phrase.when)

    def duration(self, text: str) -> float | None:
        if not compiled(self.unit_hint).search(text.lower()):
            return None
        length = self.job_length(self.normalise(text))
        return length.nominal_seconds if length else None

    def without_times(self, text: str) -> str:
        text = self.normalise(text)
        kept, position = [], 0
        for phrase in self._phrases(text):
            if phrase.strength >= Strength.SURE and self._role(text, phrase) < Role.OTHER:
                kept.append(text[position : phrase.start])
                position = phrase.end
        return " ".join([*kept, text[position:]])

    def _role(self, text: str, phrase: Phrase) -> Role:
        if "past" in phrase.when:
            return Role.OTHER
        before = text[max(0, phrase.start - CONTEXT) : phrase.start]
        return self.role(before, phrase.when, text[phrase.end : phrase.end + CONTEXT])

    def _completed(self, text: str, phrase: Phrase, other: Phrase) -> When | None:
        """Joins the two halves of "Tomorrow I'll call you at 3"."""
        first, second = sorted((phrase, other), key=lambda each: each.start)
        if (
            ("clock" in first.when) == ("clock" in second.when)
            or "delay" in first.when | second.when
            or other.strength < Strength.WEAK
            or second.start - first.end > CONTEXT
            or compiled(self.divide).search(text, first.end, second.start)
        ):
            return None
        return merged(first.when, second.when)

    def _phrases(self, text: str) -> list[Phrase]:
        phrases: list[Phrase] = []
        for piece in self._pieces(text):
            last = phrases[-1] if phrases else None
            # Only in "an hour before 3pm" do two pieces share a word.
            if last and piece.start < last.end and (piece.end <= last.end or "shift" not in last.when):
                continue
            adjoins = last and compiled(self.joint).fullmatch(text, min(last.end, piece.start), piece.start)
            if last and adjoins and (when := merged(last.when, piece.when)):
                phrases[-1] = Phrase(last.start, piece.end, when, last.strength + piece.strength)
            else:
                phrases.append(piece)
        return phrases

    def _pieces(self, text: str) -> list[Phrase]:
        """In order of place; of those that start together, the longest first."""
        pieces = [
            Phrase(*match.span(), when, strength(match) if callable(strength) else strength)
            for hint, rules in self.rules.items()
            if compiled(hint).search(text)
            for pattern, read, strength in rules
            for match in compiled(pattern).finditer(text)
            if (when := read(match)) is not None
        ]
        return sorted(pieces, key=lambda piece: (piece.start, -piece.end))
