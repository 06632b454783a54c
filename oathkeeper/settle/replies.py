"""What the reply to a wake does to each of its oaths.

The woken agent is the judge, through the marker that it begins with. Without one, it was asked for the
result, so its words are that unless they say otherwise.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from oathkeeper.detect.dedup import conflicts, same_promise
from oathkeeper.lang.due import find_due, find_duration
from oathkeeper.lang.terms import terms
from oathkeeper.model.records import FoundPromise, Marker, Oath, Trigger
from oathkeeper.settle import repeating
from oathkeeper.settle.settlement import Fate, Settlement, quote
from oathkeeper.settle.statements import Says, Statement, Terms, excuse, outside, statements
from oathkeeper.settle.subject import Subject, is_reminder, owes_answer, things

MARKER = re.compile(f"({'|'.join(map(re.escape, Marker))})", re.IGNORECASE)
LETTING_GO = (Marker.NEEDS_YOU, Marker.DROPPED)

_MARKERS = {marker.lower(): marker for marker in Marker}
_HEADING = re.compile(rf"(?:^\W{{0,20}}?|(?<=[.!?。] )){MARKER.pattern}", re.IGNORECASE | re.MULTILINE)
_WORDLESS = re.compile(r"(?m)[✅❌✔✓]|^ *(?:```|>)|[\"“][^\"”\n]{30}")
"""A result that is no clause of the agent's: a tick, a block of output, a quotation."""


@dataclass(frozen=True)
class Reply:
    oath: Oath
    subject: Subject
    marker: Marker | None
    text: str
    now: datetime
    promises: list[FoundPromise]
    own: Terms
    """What this oath names and no other of the wake does."""
    rivals: Terms
    """What the others name and this one does not."""

    @cached_property
    def said(self) -> list[Statement]:
        return statements(self.text)

    @cached_property
    def mine(self) -> list[Statement]:
        """A clause that names no oath belongs to the last one named."""
        found, is_mine = [], True
        for each in self.said:
            if each.terms & (self.own | self.rivals):
                is_mine = bool(each.terms & self.own)
            # Saying which promise it is keeps a reminder, and no other.
            if is_mine and not is_reminder(self.oath.promise) and each.has("preamble"):
                found += statements(each.words.without("preamble", each.text).strip(" ,:.，：。"), each.words)
            elif is_mine:
                found.append(each)
        return found

    @cached_property
    def findings(self) -> list[Statement]:
        said = outside(self.mine, self.promises)
        return [each for each in said if each.is_assertion or self._is_all_that_is_owed(each)]

    def _is_all_that_is_owed(self, said: Statement) -> bool:
        """It only sounds like progress: "no errors so far" for a look, "shipped and on its way"."""
        promise = self.oath.promise
        if said.says is not Says.UNDER_WAY or said.has("running"):
            return False
        if promise.trigger is Trigger.TIME:
            return said.has("reading")
        ended = said.words.search("ended", said.text)
        is_awaited = ended and terms(ended[0]) & terms(promise.condition or "")
        return bool(is_awaited) and not (said.has("some") or said.has("negation"))

    def is_passed_over(self) -> bool:
        if self.promises and not outside(self.said, self.promises) and not self.repeated():
            return True  # It holds nothing but a promise about something else.
        heard = frozenset().union(*(each.terms for each in self.said))
        if not self.own or heard & self.own or not heard & self.rivals:
            return False
        return not (self.said[0].has("whole") and not self.said[0].terms)

    @cached_property
    def under_way(self) -> Statement | None:
        """A part of a result is none, so one such clause is enough, unless the whole has plainly ended."""
        promise, subject = self.oath.promise, self.subject
        if is_reminder(promise):
            return None  # "You still haven't paid" is the reminder.
        ends = [each for each in self.findings if each.says is Says.ENDED]
        has_ended = any(subject.knows(each.topic) and not each.has("some") for each in ends)
        near_edge = self.said if len(self.said) <= 8 else self.said[:3] + self.said[-3:]
        for each in self.mine:
            if each.says is not Says.UNDER_WAY or (each not in near_edge and each in self.said):
                continue
            if each in self.findings:
                continue
            is_its_own = each.topic & subject.named or (not each.terms and each.has("running"))
            if is_its_own or not self.findings:
                return each
            if not has_ended and (each.has("running") or (self.marker is None and len(self.said) <= 4)):
                return each
        return None

    def repeated(self) -> FoundPromise | None:
        """The promise that puts this oath off again. Beside a result, a different promise is a new oath."""
        for promise in self.promises:
            named, old = things(promise.text), self.oath.promise.text
            if (named & self.rivals and not named & self.own) or self.subject.is_other(named):
                continue
            if self.under_way or self.marker is Marker.NOT_YET:
                return promise
            if conflicts(old, promise.text):
                continue
            if any(each.says is Says.ENDED for each in self.findings):
                if named and same_promise(old, promise.text):
                    return promise
            elif self.subject.knows(named) or named & self.subject.named:
                return promise
        return None

    def is_answer(self) -> bool:
        """It holds more than courtesies and plans."""
        promise = self.oath.promise
        if is_reminder(promise):
            return any(each.says is not Says.COURTESY for each in self.mine)
        if self.mine and all(each.has("unchanged") for each in self.mine):
            return owes_answer(promise)
        is_advice = owes_answer(promise) and any(
            e.says is Says.PLAN and not e.has("own_plan") for e in self.mine
        )
        is_unread = self.marker is not None and any(each.says is Says.UNKNOWN for each in self.mine)
        return bool(
            self.findings or is_unread or (not self.promises and (is_advice or _WORDLESS.search(self.text)))
        )


def unmarked(text: str) -> str:
    return MARKER.sub("", text).strip()


def lets_go(text: str) -> bool:
    """It opens on a marker after which an error is the agent's reason, and no death of its turn."""
    marker = _HEADING.match(text)
    return marker is not None and _MARKERS[marker[1].lower()] in LETTING_GO


def heads_a_line(text: str) -> bool:
    """Inside a sentence, a marker is only being talked about."""
    return bool(_HEADING.search(text))


def settle(oaths: list[Oath], text: str, now: datetime, promises: list[FoundPromise]) -> Iterator[Settlement]:
    """One settlement for each oath. `KEPT` means that the reply gave its result."""
    subjects = [Subject.of(oath) for oath in oaths]
    counts = Counter(term for subject in subjects for term in subject.named)
    for number, (oath, subject) in enumerate(zip(oaths, subjects, strict=True)):
        own = frozenset(term for term in subject.named if counts[term] == 1)
        rivals = frozenset(counts) - subject.named
        marker, part = _part_for(text, own, number, len(oaths))
        made = [each for each in promises if part == unmarked(text) or each.text[:40] in part]
        reply = Reply(oath, subject, marker, part, now, made, own, rivals)
        yield _or_next_time(reply, _settle(reply))


def _part_for(text: str, own: Terms, number: int, oaths: int) -> tuple[Marker | None, str]:
    """Of a marker for each of several oaths, the one that names it counts, or else their order."""
    _, *pieces = (_HEADING if heads_a_line(text) else MARKER).split(text)
    parts = [(_MARKERS[mark.lower()], rest) for mark, rest in zip(pieces[::2], pieces[1::2], strict=True)]
    if len(parts) < 2 or oaths == 1:
        return (parts[0][0] if parts else None), unmarked(text)
    in_order = parts[min(number, len(parts) - 1)]
    return max([in_order, *parts], key=lambda part: len(things(part[1][:500]) & own))


def _settle(reply: Reply) -> Settlement:
    words = quote(reply.text)
    if reply.oath.resumes and (reply.marker or reply.text):
        return Settlement(Fate.KEPT, f"the agent took the turn up: {words}")
    is_judged = reply.marker is Marker.NOT_YET or (reply.marker in LETTING_GO and not reply.rivals)
    if reply.is_passed_over() and not is_judged:
        return Settlement(Fate.UNTOUCHED, "the reply passed this promise over")
    if reply.marker is Marker.DROPPED:
        return Settlement(Fate.CALLED_OFF, f"the woken agent dropped it: {words}", takes=(*reply.promises,))
    if reply.marker is Marker.NEEDS_YOU:
        return Settlement(Fate.NEEDS_PERSON, f"the agent needs the person: {words}", takes=(*reply.promises,))
    if promise := reply.repeated():
        return Settlement(Fate.RESTATED, f"not yet: {quote(promise.text)}", promise, (promise,))
    if reply.marker is Marker.NOT_YET or reply.under_way:
        going = quote(reply.under_way.text) if reply.under_way else words
        return Settlement(Fate.RESTATED, f"not yet: {going}", _estimate(reply))
    asks = any(each.says is Says.QUESTION for each in reply.mine[-2:]) and not is_reminder(reply.oath.promise)
    if asks and not any(each.says is Says.ENDED for each in reply.findings):
        return Settlement(Fate.NEEDS_PERSON, f"the agent asks the person: {words}")
    if error := excuse(reply.mine, reply.subject.named):
        return Settlement(Fate.UNTOUCHED, f"it could not answer: {quote(error.text)}")
    if not reply.is_answer():
        return Settlement(Fate.UNTOUCHED, f"it only said {words}" if reply.text else "the reply said nothing")
    return Settlement(Fate.KEPT, f"the woken agent answered: {words}")


def _estimate(reply: Reply) -> FoundPromise | None:
    """When the agent expects the work to end, if it says so without promising anything."""
    brief = reply.text[-500:]
    seconds = find_duration(brief)
    due_at = reply.now + timedelta(seconds=seconds) if seconds else None
    if due_at is None and reply.marker is Marker.NOT_YET:
        due_at = find_due(brief, reply.now)
    return reply.oath.promise.model_copy(update={"due_at": due_at}) if due_at else None


def _or_next_time(reply: Reply, settlement: Settlement) -> Settlement:
    promise = reply.oath.promise
    again = repeating.next_time(promise, reply.now)
    if again is None or settlement.fate in (Fate.CALLED_OFF, Fate.NEEDS_PERSON):
        return settlement
    if settlement.fate is Fate.KEPT and repeating.is_met(promise, reply.mine):
        return settlement
    # One that has no condition was kept this time, whatever the agent says of the next.
    is_kept = not repeating.awaits_condition(promise) and reply.is_answer()
    fate = Fate.KEPT_FOR_NOW if is_kept else Fate.REPEATS
    return replace(settlement, fate=fate, promise=promise.model_copy(update={"due_at": again}))
