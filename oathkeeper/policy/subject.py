"""What an oath is about, and whether other words are about the same thing."""

import re
from dataclasses import dataclass

from oathkeeper.model import Oath, Promise
from oathkeeper.policy.statements import clauses
from oathkeeper.policy.terms import WORKERS, Terms, numbered, qualifiers, terms


@dataclass(frozen=True)
class Subject:
    named: Terms
    """What the promise itself names; or, if it only says "it" or "the rest", what was said around it."""
    awaited: Terms
    """The part of `named` that it waits for."""
    around: Terms
    """All that is known of it: the promise, its message, the request and the backing."""
    wording: str

    @classmethod
    def of(cls, oath: Oath) -> "Subject":
        return cls.said(
            oath.promise, oath.context, oath.request, oath.backing.description if oath.backing else ""
        )

    @classmethod
    def said(cls, promise: Promise, message: str, request: str = "", backing: str = "") -> "Subject":
        wording = promise.text
        awaited = terms(promise.condition or "")
        if not (awaited if promise.condition else terms(wording)) - WORKERS:
            lead_up = clauses(message.partition(promise.text)[0])[-2:]
            wording = "\n".join([*lead_up, wording])
            if len(terms(wording) - WORKERS) < 2 or not promise.condition:
                wording = f"{request}\n{backing}\n{wording}"
        named = terms(wording)
        return cls(named, awaited, named | terms(message) | terms(request) | terms(backing), wording)

    def is_other(self, text: str) -> bool:
        """The text names a different thing of the same kind: PR 124 for 123, production for staging."""
        theirs = terms(text)
        if numbered(self.named) and numbered(theirs):
            return not numbered(self.around) & numbered(theirs)
        if (self.named - self.kinds(text)) & theirs - WORKERS and len(self.named & theirs) > 2:
            return False
        mine = qualifiers(self.wording)
        return any(
            kind in mine and not mine[kind] & theirs and not before & self.around
            for kind, before in qualifiers(text).items()
        )

    def kinds(self, text: str) -> Terms:
        return frozenset(qualifiers(text))

    def is_named_in(self, found: Terms) -> bool:
        """Enough of its terms are there that chance is an unlikely reason."""
        shared = self.named & found
        return bool(
            len(shared) >= 2
            or numbered(shared)
            or (shared and shared == self.named)
            or (self.awaited and self.awaited <= found)
        )


def parts(promise: Promise) -> list[Terms]:
    """The separate things that it waits for: "once the build and the audit are done" has two."""
    found = [terms(part) for part in re.split(r"\band\b|和|以及", promise.condition or "")]
    return found if len(found) > 1 and all(found) else []
