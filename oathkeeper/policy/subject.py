"""What a promise is about, and whether other words are about the same thing."""

import re
from dataclasses import dataclass
from functools import lru_cache

from oathkeeper.model import Oath, Promise, Trigger
from oathkeeper.policy import words
from oathkeeper.policy.statements import clauses
from oathkeeper.policy.terms import WORKERS, Terms, numbered, plain, qualifiers, terms

LATER = "\n[…]\n"
"""In a restated oath's context, parts its first wording from its latest message."""


@dataclass(frozen=True)
class Subject:
    wording: str
    """The promise; and where that only says "it" or "the rest", the words that it leans on."""
    named: Terms
    """The terms of `wording`."""
    awaited: Terms
    """The terms of what it waits for."""
    around: Terms
    """All that is known of it: the promise, its message, the request and the backing."""

    @staticmethod
    def of(oath: Oath) -> "Subject":
        backing = oath.backing.description if oath.backing else ""
        return Subject.said(oath.promise, oath.context, oath.request, backing)

    @staticmethod
    def said(promise: Promise, message: str, request: str = "", backing: str = "") -> "Subject":
        return _subject(promise.text, promise.condition, promise.trigger, message, request, backing)

    def is_other(self, text: str) -> bool:
        """The text names a different thing of the same kind: PR 124 for 123, production for staging."""
        theirs = terms(text)
        if numbered(self.named) and numbered(theirs):
            return not numbered(self.around) & numbered(theirs)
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
    return Subject(wording, named, awaited, named | terms(message) | terms(request) | terms(backing))


def parts(promise: Promise) -> list[Terms]:
    """The separate things that it waits for: "once the build and the audit are done" has two."""
    found = [terms(part) for part in re.split(r"\band\b|和|以及", promise.condition or "")]
    return found if len(found) > 1 and all(found) else []


def awaits_several(promise: Promise, subject: Subject) -> bool:
    condition = plain(promise.condition or "")
    # "They" may be one shop, so it is several only where the words before it count them.
    return bool(words.SEVERAL.search(plain(subject.wording) if words.THEY.search(condition) else condition))


def is_reminder(promise: Promise) -> bool:
    return promise.trigger is not Trigger.EVENT and bool(words.REMINDING.search(plain(promise.text)))
