"""The entries of the list, three lines each.

Words from agents and people only ever reach Rich as `Text`, which reads no markup in them.
"""

from datetime import datetime
from typing import NamedTuple, Protocol

from rich.text import Text

from oathkeeper.commitments import Commitments, wording
from oathkeeper.commitments.schema import Item
from oathkeeper.model.records import Entry, Key, Status
from oathkeeper.model.text import one_line, span
from oathkeeper.views import times
from oathkeeper.views.oaths import oath_view
from oathkeeper.views.story import BADGES, place, watching

LINES = 3
_MARGIN = " " * 13
_LONGEST = 400


class Card(Protocol):
    @property
    def id(self) -> str: ...

    def lines(self, now: datetime) -> tuple[Text, Text, Text]:
        """`now` is in the person's zone."""


class OathCard(NamedTuple):
    """Only what the list shows: ten thousand whole oaths would stall every garbage collection."""

    id: str
    key: Key
    status: Status
    promise: str
    place: str
    trigger: str
    score: float
    wakes: int
    created_at: datetime
    at: datetime
    """When it is due, or else when it ended."""
    watching: str
    order: tuple[bool, float, str]
    """Open ones first, by due time; then the others, latest first."""
    words: str
    """What a filter looks in."""

    @classmethod
    def of(cls, entry: Entry) -> "OathCard":
        oath = entry.oath
        view = oath_view(entry)
        promise, where = one_line(oath.promise.text, _LONGEST), place(view)
        at, ended = oath.finished_at or oath.due_at or oath.created_at, not oath.status.is_open
        words = (oath.id, oath.status, BADGES[oath.status][0], promise, where, *entry.key)
        return cls(
            id=oath.id,
            key=entry.key,
            status=oath.status,
            promise=promise,
            place=where,
            trigger=oath.promise.trigger,
            score=oath.promise.score,
            wakes=oath.wakes,
            created_at=oath.created_at,
            at=at,
            watching=watching(view),
            order=(ended, -at.timestamp() if ended else at.timestamp(), oath.id),
            words=" ".join(words).casefold(),
        )

    def lines(self, now: datetime) -> tuple[Text, Text, Text]:
        badge, colour = BADGES[self.status]
        facts = [
            self.trigger,
            f"{span(max((now - self.created_at).total_seconds(), 0))} old",
            f"score {self.score:g}",
            *[wording.counted(self.wakes, "wake")] * bool(self.wakes),
        ]
        return (
            Text.assemble((f"{badge:^12}", f"bold reverse {colour}"), " ", self.promise),
            Text.assemble(
                _MARGIN,
                (self._when(now), colour if self.status.is_open else "dim"),
                ("".join(f" · {fact}" for fact in facts), "dim"),
            ),
            Text(f"{self.id:<12} {self.place}", "dim"),
        )

    def _when(self, now: datetime) -> str:
        clock, left = times.local(self.at, now.tzinfo, now), (self.at - now).total_seconds()
        if not self.status.is_open:
            return f"ended {clock}"
        if self.watching:
            return self.watching
        if left > 0:
            return f"due in {times.countdown(left)} ({clock})"
        return f"due {times.countdown(-left)} ago ({clock})"


class CommitmentCard(NamedTuple):
    id: str
    """A commitment to two people is listed under each, so this is not the item's id alone."""
    heading: str
    item: Item

    def lines(self, now: datetime) -> tuple[Text, Text, Text]:
        item = self.item
        due = Text("no due time", "dim")
        if item.due_at:
            hedge = ", tentatively" * (item.due_certainty == "tentative")
            when = times.local_and_relative(item.due_at, now.tzinfo, now)
            due = Text(f"due {when}{hedge}", "yellow" if item.due_at > now else "red")
        source = f"{item.conversation.title or 'Untitled'} · {times.local(item.created_at, now.tzinfo, now)}"
        return (
            Text(one_line(self.heading, _LONGEST), "cyan"),
            Text.assemble("  ", one_line(item.description, _LONGEST)),
            Text.assemble("  ", due, (f" · {one_line(source, _LONGEST)}", "dim")),
        )


def commitment_cards(result: Commitments) -> list[CommitmentCard]:
    return [
        CommitmentCard(f"{item.id} {heading}", heading, item)
        for heading, items in wording.sections(result)
        for item in items
    ]
