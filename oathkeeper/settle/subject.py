"""What a promise is about, and whether other words are about the same thing."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from oathkeeper.model.records import Oath, Promise, Trigger
from oathkeeper.settle import words
from oathkeeper.settle.statements import Says, Statement, clauses
from oathkeeper.settle.terms import WORKERS, Terms, numbered, plain, qualifiers, terms

LATER = "\n[…]\n"
"""In a restated oath's context, parts its first wording from its latest message."""

_KINDS = [terms(kind) for kind in words.KINDS]


@dataclass(frozen=True)
class Subject:
    wording: str
    """The promise; and where that only says "it" or "the rest", the words that it leans on."""
    named: Terms
    """The terms of `wording`."""
    awaited: Terms
    """The terms of what it waits for."""
    goal: Terms
    """Those, and the terms of the request."""
    around: Terms
    """All that is known of it: the promise, its message, the request and the backing."""

    @staticmethod
    def of(oath: Oath) -> "Subject":
        backing = oath.backing.description if oath.backing else ""
        return Subject.said(oath.promise, oath.context, oath.request, backing)

    @staticmethod
    def said(promise: Promise, message: str, request: str = "", backing: str = "") -> "Subject":
        return _subject(promise.text, promise.condition, promise.trigger, message, request, backing)

    @cached_property
    def _numbers(self) -> Terms:
        return numbered(self.named)

    @cached_property
    def _kinds(self) -> list[Terms]:
        return [kind for kind in _KINDS if kind & self.named]

    def is_sibling(self, text: str) -> bool:
        """The text plainly names a different one: PR 124 for 123, production for staging."""
        theirs = terms(text)
        if self._numbers and numbered(theirs):
            return self.around.isdisjoint(numbered(theirs))
        return any(kind & theirs and not kind & theirs & self.around for kind in self._kinds)

    def is_other(self, text: str) -> bool:
        """That, or it qualifies one of the promise's words differently: the mail logs for the web logs."""
        theirs = terms(text)
        if (self._numbers or self._kinds) and self.is_sibling(text):
            return True
        if self._numbers and numbered(theirs):
            return False
        if not self.named & theirs:
            return False
        mine = qualifiers(self.wording)
        contrasts = {
            kind
            for kind, before in qualifiers(text).items()
            if kind in mine and not mine[kind] & theirs and not before & self.around
        }
        return bool(contrasts) and len(self.named & theirs - contrasts) < 2

    def is_named_in(self, found: Terms) -> bool:
        """Enough of its terms are there that chance is an unlikely reason."""
        shared = self.named & found
        return bool(
            len(shared) >= 2
            or numbered(shared)
            or (shared and shared == self.named)
            or (self.awaited and self.awaited <= found)
        )

    def is_fulfilled_by(self, statement: Statement) -> bool:
        """It puts the verb that was waited for in the past: "has shipped" for "when it ships"."""
        said = plain(statement.text)
        done = words.PARTICIPLE.search(said)
        if not done or statement.says is Says.NOTHING or not terms(done[1]) & self.goal:
            return False
        is_cue_later = statement.says is not Says.UNDER_WAY or terms(done[1]) <= statement.topic
        return (
            is_cue_later
            and self.knows(terms(said[: done.start()]))
            and not re.search(r"\d", said[: done.start()])
        )

    def knows(self, found: Terms) -> bool:
        """None of the terms brings in anything new."""
        return found <= self.around | WORKERS


@lru_cache(maxsize=1024)
def _subject(
    text: str, condition: str | None, trigger: Trigger, message: str, request: str, backing: str
) -> Subject:
    awaited = terms(condition or "")
    wording = text
    if not (awaited if condition else terms(text)) - WORKERS:
        first, _, latest = message.rpartition(LATER)
        lead_up = [first] if first else clauses(latest.partition(text[:40])[0])[-2:]
        wording = "\n".join([*lead_up, text])
        if len(terms(wording) - WORKERS) < 2:
            wording = f"{request}\n{backing}\n{wording}"
    if trigger in (Trigger.OPEN, Trigger.NOW) and request not in wording:
        wording = f"{request}\n{wording}"  # What such a promise owes is the answer to the request.
    named = terms(wording)
    goal = awaited | terms(request)
    return Subject(wording, named, awaited, goal, named | goal | terms(message) | terms(backing))


def parts(promise: Promise) -> list[Terms]:
    """The separate things that it waits for: "once the build and the audit are done" has two."""
    found = [terms(part) for part in re.split(r"\band\b|和|以及", promise.condition or "")]
    return found if len(found) > 1 and all(found) else []


def awaits_several(promise: Promise, subject: Subject) -> bool:
    condition = plain(promise.condition or "")
    # "They" may be one shop, so it is several only where the words before it count them.
    return bool(words.SEVERAL.search(plain(subject.wording) if words.THEY.search(condition) else condition))


def awaits_person(promise: Promise) -> bool:
    return bool(words.OUTSIDE.search(plain(promise.condition or promise.text)))


def owes_answer(promise: Promise) -> bool:
    """It waits for nothing but the agent's own work, so there is no ending to announce."""
    return promise.trigger is not Trigger.EVENT or bool(words.KNOWING.search(plain(promise.text)))


def is_handed_over(promise: Promise, subject: Subject, said: list[Statement]) -> bool:
    """After "Here's the draft:" come the draft's words, and not the agent's."""
    opening = plain(said[0].text) if said and said[0].terms & subject.named else ""
    return owes_answer(promise) and bool(words.HANDING_OVER.fullmatch(opening))


def is_reading(promise: Promise, statement: Statement) -> bool:
    """ "No errors so far" is all that a promise to look at something can give."""
    is_look = promise.trigger is Trigger.TIME and words.LOOK.search(plain(promise.text))
    return bool(is_look and words.SO_FAR.fullmatch(plain(statement.text)))


def is_reminder(promise: Promise) -> bool:
    return promise.trigger is not Trigger.EVENT and bool(words.REMINDING.search(plain(promise.text)))
