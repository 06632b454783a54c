"""One oath against the reply to its wake."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from oathkeeper.detect.dedup import same_promise
from oathkeeper.model.records import Oath, Promise
from oathkeeper.settle import words
from oathkeeper.settle.restating import differ
from oathkeeper.settle.statements import Says, Statement, edges, outside, statements
from oathkeeper.settle.subject import Subject, is_handed_over, is_reading, is_reminder, owes_answer
from oathkeeper.settle.terms import WORKERS, Terms, plain, terms

_WORDLESS = re.compile(r"(?m)[✅❌✔✓]|^ *(?:```|>)|[\"“][^\"”\n]{30}")
"""A result that is no clause of the agent's: a tick, a block of output, a quotation."""


@dataclass(frozen=True)
class Reply:
    oath: Oath
    subject: Subject
    text: str
    said: list[Statement]
    promises: list[Promise]
    own: Terms
    """What this oath names and no other of the wake does."""
    rivals: Terms
    """What the others name and this one does not."""

    @cached_property
    def mine(self) -> list[Statement]:
        """A clause that names no oath belongs to the last one named."""
        found, is_mine = [], True
        for statement in self.said:
            if statement.terms & (self.own | self.rivals):
                is_mine = bool(statement.terms & self.own)
            if is_mine:
                # Saying which promise it is keeps a reminder, and no other.
                is_whole = is_reminder(self.oath.promise) and statement.terms & self.subject.named
                found += [statement] if is_whole else statements(words.PREAMBLE.sub("", statement.text))
        return found

    @cached_property
    def findings(self) -> list[Statement]:
        return [
            statement
            for statement in outside(self.mine, self.promises)
            if not words.LOOKED.fullmatch(plain(statement.text))
            if statement.says in (Says.ENDED, Says.REPORT)
            or is_reading(self.oath.promise, statement)
            or self.subject.is_fulfilled_by(statement)
            or (statement.says is Says.FACT and (statement.has_value or statement.terms))
        ]

    def is_answer(self) -> bool:
        """It holds more than courtesies, questions and plans."""
        is_lookup = owes_answer(self.oath.promise)
        if (
            not is_lookup
            and self.mine
            and all(words.UNCHANGED.fullmatch(plain(each.text)) for each in self.mine)
        ):
            return False
        if self.findings:
            return True
        if is_reminder(self.oath.promise):
            return any(each.says not in (Says.COURTESY, Says.TROUBLE) for each in self.mine)
        if self.promises:
            return False
        return bool(_WORDLESS.search(self.text)) or any(
            (each.says is Says.FACT and not words.LOOKED.fullmatch(plain(each.text)))
            or (is_lookup and each.says is Says.NOTHING and not words.STALLING.search(plain(each.text)))
            for each in self.mine
        )

    def passes_over(self) -> bool:
        if self.promises and not outside(self.said, self.promises) and not self.repeated():
            return True  # It holds nothing but a promise about something else.
        heard = frozenset().union(*(statement.terms for statement in self.said))
        if not self.own or heard & self.own or not heard & self.rivals:
            return False
        return not any(words.WHOLE.search(plain(each.text)) and not each.terms for each in self.said[:1])

    def under_way(self) -> Statement | None:
        if is_reminder(self.oath.promise):
            return None  # "You still haven't paid" is the reminder.
        if is_handed_over(self.oath.promise, self.subject, self.mine):
            return None
        subject, near_edge = self.subject, edges(self.said)
        has_ended = any(each.says is Says.ENDED and each.terms & subject.named for each in self.findings)
        for statement in self.mine:
            if statement.says is not Says.UNDER_WAY or statement not in near_edge:
                continue
            if is_reading(self.oath.promise, statement) or subject.is_fulfilled_by(statement):
                continue
            if (
                self.findings
                and statement not in self.said[:4]
                and not words.RUNNING.search(plain(statement.text))
            ):
                continue  # A report ends with what it leaves for later.
            if not self.findings or statement.topic & subject.named:
                return statement
            # "The build passed. Waiting on the deploy" has moved on to something else.
            about = statement.terms if has_ended and not statement.topic else statement.topic
            if subject.knows(about) or (statement.terms & subject.named and not has_ended):
                return statement
        return None

    def repeated(self) -> Promise | None:
        """The promise that puts this oath off again. Beside a result, a different promise is a new oath."""
        for promise in self.promises:
            named = terms(promise.text) - WORKERS
            if named & self.rivals and not named & self.own:
                continue
            if differ(self.oath.promise.text, promise.text) or self.subject.is_other(promise.text):
                continue
            is_vague = not (terms(promise.condition or "") or named) - WORKERS
            if self.under_way() or (not self.findings and (is_vague or named & self.subject.around)):
                return promise
            has_ended = any(each.says is Says.ENDED for each in self.findings)
            if (
                has_ended
                and named
                and not (promise.condition and self.subject.knows(terms(promise.condition)))
            ):
                if same_promise(self.oath.promise.text, promise.text):
                    return promise
            elif self.subject.knows(named) or named & self.subject.named:
                return promise
        return None


def replies(oaths: list[Oath], text: str, promises: list[Promise]) -> Iterator[Reply]:
    said = statements(text)
    subjects = [Subject.of(oath) for oath in oaths]
    counts = Counter(term for subject in subjects for term in subject.named)
    for oath, subject in zip(oaths, subjects, strict=True):
        own = frozenset(term for term in subject.named if counts[term] == 1)
        yield Reply(oath, subject, text, said, promises, own, frozenset(counts) - subject.named)
