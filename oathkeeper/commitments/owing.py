"""Of all that was promised in a conversation, what is still owed when it is over."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from oathkeeper.commitments import speech
from oathkeeper.commitments.attribution import Counterparty
from oathkeeper.commitments.records import Certainty, Owner
from oathkeeper.commitments.spoken import spoken_rules
from oathkeeper.commitments.transcript import Line
from oathkeeper.detect.prose import sentences
from oathkeeper.lang.due import without_times
from oathkeeper.lang.terms import terms

_ON_THE_SPOT_LINES = 3
_ON_THE_SPOT_SECONDS = 180
_ONE_OCCASION = timedelta(hours=12)
_SAME_DEADLINE = timedelta(hours=1)
_REMEMBERED = 100
"""Of one speaker's promises, so that the cost stays linear."""


@dataclass(frozen=True)
class Found:
    key: str
    """Tells it from the others of its conversation, and comes out the same on every import."""
    owner: Owner
    description: str
    said_at: datetime
    cited: list[Line]
    counterparty: Counterparty
    due_at: datetime | None
    due_certainty: Certainty | None
    context: str | None = None
    task: str = ""
    """The words that say what will be done, if it was detected."""
    addressed: bool = False
    """It names its person or answers their request, and does not just follow their words."""
    done: bool = False

    @cached_property
    def subject(self) -> frozenset[str]:
        """Detection passes over stock verbs and numbers, but here they tell two errands apart."""
        task = speech.folded(self.task)
        rules = spoken_rules(task)[0]
        task = rules["no_matter"].sub(" ", without_times(task) if self.due_at else task)
        stock = set(rules.language.words["stock"].split()).intersection(re.findall(r"\w+", task))
        return terms(task).union(stock, re.findall(r"\d+", task))

    @cached_property
    def named(self) -> frozenset[str]:
        return terms(" ".join(each.label for each in self.counterparty.people))


def done_on_the_spot(lines: Sequence[Line], index: int, spoken: speech.Spoken) -> bool:
    """True if its speaker says at once that it is done, or hands over what was promised."""
    if spoken.due_at or speech.says(spoken.task, "afterwards"):
        return False
    promise = lines[index]
    said = sentences(promise.text[spoken.place :].partition(spoken.sentence)[2])[:_ON_THE_SPOT_LINES]
    for line in lines[index + 1 : index + 1 + _ON_THE_SPOT_LINES]:
        if line.speaker == promise.speaker and (line.start or 0) - (promise.end or 0) <= _ON_THE_SPOT_SECONDS:
            said += sentences(line.text)[:_ON_THE_SPOT_LINES]
    # "It's done" speaks of the last thing that was promised.
    is_latest = True
    for sentence in said:
        if is_latest and speech.says(sentence, "done"):
            return True
        if (thing := speech.says(sentence, "hands_over")) and terms(thing) & terms(spoken.task):
            return True
        is_latest = is_latest and not speech.says(sentence, "promise_start")
    return False


def still_owed(found: dict[str, Found]) -> dict[str, Found]:
    """Takes them by id. One that was made again stays under its first, with the deadline if it had none."""
    owed: dict[str, Found] = {}
    recent: dict[object, deque[str]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
    for commitment_id, each in found.items():
        if each.done:
            continue
        ids = recent[each.cited[-1].speaker if each.task else each.key]
        first = next((earlier for earlier in reversed(ids) if _repeats(each, owed[earlier])), None)
        if first is None:
            owed[commitment_id] = each
            ids.append(commitment_id)
        elif each.due_at and not owed[first].due_at:
            owed[first] = replace(owed[first], due_at=each.due_at, due_certainty=each.due_certainty)
    return owed


def _repeats(later: Found, earlier: Found) -> bool:
    same_words = later.description == earlier.description
    if not same_words and not _same_subject(later, earlier):
        return False
    if later.owner != earlier.owner or later.said_at - earlier.said_at > _ONE_OCCASION:
        return False
    if later.due_at and earlier.due_at and abs(later.due_at - earlier.due_at) > _SAME_DEADLINE:
        return False
    if later.counterparty.people == earlier.counterparty.people:
        return True
    # At the close, anyone may have spoken last.
    return not later.addressed and _same_subject(later, earlier)


def _same_subject(later: Found, earlier: Found) -> bool:
    """At the close, the floor plan is "the plan", and its person may be named."""
    subject = later.subject - earlier.named if later.task else None
    if not subject or not subject <= earlier.subject:
        return False
    return 2 * len(subject) >= len(earlier.subject - earlier.named)
