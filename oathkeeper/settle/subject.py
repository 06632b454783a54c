"""What a promise is about, and whether other words are about the same thing."""

from dataclasses import dataclass
from functools import lru_cache

from oathkeeper.lang.progress import Words, says
from oathkeeper.lang.terms import terms
from oathkeeper.model.records import FoundPromise, Oath, Trigger
from oathkeeper.settle.statements import Terms, statements

LATER = "\n[…]\n"
"""In a restated oath's context, parts its first wording from its latest message."""


@dataclass(frozen=True)
class Subject:
    wording: str
    """The promise; and where that only says "it" or "the rest", the words that it leans on."""
    named: Terms
    """The terms of `wording`."""
    around: Terms
    """All that is known of it: the promise, its message, the request and the backing."""

    @staticmethod
    def of(oath: Oath) -> "Subject":
        backing = oath.backing.description if oath.backing else ""
        return Subject.said(oath.promise, oath.context, oath.request, backing)

    @staticmethod
    def said(promise: FoundPromise, message: str, request: str = "", backing: str = "") -> "Subject":
        return _subject(promise.text, promise.condition, promise.trigger, message, request, backing)

    def is_other(self, found: Terms) -> bool:
        """They plainly name a different one: PR 124 for PR 123."""
        return bool(numbered(self.named) and numbered(found)) and self.around.isdisjoint(numbered(found))

    def is_named_in(self, found: Terms) -> bool:
        """Enough of its terms are there that chance is an unlikely reason."""
        shared = self.named & found
        return len(shared) >= 2 or bool(numbered(shared)) or bool(shared and shared == self.named)

    def is_covered_by(self, found: Terms) -> bool:
        """A long message shares a few terms with anything, so it must hold a good part of them."""
        shared = self.named & found
        return self.is_named_in(found) and (bool(numbered(shared)) or 2 * len(shared) >= len(self.named))

    def knows(self, found: Terms) -> bool:
        """None of the terms brings in anything new."""
        return found <= self.around


@lru_cache(maxsize=1024)
def _subject(
    text: str, condition: str | None, trigger: Trigger, message: str, request: str, backing: str
) -> Subject:
    wording = text
    if not things(condition or text):
        first, _, latest = message.rpartition(LATER)
        lead_up = (
            [first] if first else [each.text for each in statements(latest.partition(text[:40])[0])[-2:]]
        )
        wording = "\n".join([*lead_up, text])
        if len(things(wording)) < 2:
            wording = f"{request}\n{backing}\n{wording}"
    if trigger in (Trigger.OPEN, Trigger.NOW) and request not in wording:
        wording = f"{request}\n{wording}"  # What such a promise owes is the answer to the request.
    named = things(wording) or terms(wording)
    return Subject(wording, named, terms(wording) | terms(request) | terms(message) | terms(backing))


@lru_cache(maxsize=1024)
def things(text: str) -> Terms:
    """Its terms, without those that could be said of any work: "the agent", "the job"."""
    return terms(Words.of(text).without("worker", text)) | numbered(terms(text))


def numbered(found: Terms) -> Terms:
    return frozenset(term for term in found if term.startswith("#"))


def are_numbered_apart(one: FoundPromise, other: FoundPromise) -> bool:
    mine, theirs = numbered(terms(one.text)), numbered(terms(other.text))
    return bool(mine and theirs) and mine.isdisjoint(theirs)


def is_reminder(promise: FoundPromise) -> bool:
    return promise.trigger is not Trigger.EVENT and bool(says("reminding", promise.text))


def owes_answer(promise: FoundPromise) -> bool:
    """It waits for nothing but the agent's own work, so there is no ending to announce."""
    return promise.trigger is not Trigger.EVENT
