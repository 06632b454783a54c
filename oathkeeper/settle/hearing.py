"""One oath against one ordinary turn: why the agent spoke, and which of its clauses concern the oath."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from functools import cached_property

from oathkeeper.model.events import TurnEnded
from oathkeeper.model.records import Backing, Oath, Trigger
from oathkeeper.policy.backing import is_task
from oathkeeper.settle import words
from oathkeeper.settle.statements import Says, Statement, gist, is_silence, statements
from oathkeeper.settle.subject import Subject, owes_answer
from oathkeeper.settle.terms import WORKERS, Terms, numbered, plain, terms

ELSEWHERE = "a later turn was about something else"
FULL_REPORT = 6
"""A message of this many clauses is more than a note of progress."""
EARLY = timedelta(minutes=2)
"""This long before a stated time is on time."""

_STATES = terms(words.STATES) | terms(words.ASKING_WORDS)
_ASKING_WORDS = frozenset(words.ASKING_WORDS.split())


class Floor(Enum):
    """Why the agent spoke, as far as one oath goes. The earlier here, the less evidence settles it."""

    SUMMONED = auto()
    """What it waited for has ended, and brought the agent back."""
    ASKED = auto()
    """The person asked how it stands."""
    RETURNED = auto()
    """Nobody asked for anything else, and the words seem to be about it."""
    ASIDE = auto()
    """The agent was answering something else."""


@dataclass(frozen=True)
class Hearing:
    oath: Oath
    subject: Subject
    turn: TurnEnded
    prompt: str
    asked: Terms
    said: list[Statement]
    heard: Terms
    rivals: Terms
    """What the other open oaths name, and this one does not."""
    is_latest: bool
    claimed: frozenset[str]
    """The ids of the backing of all open oaths."""

    @property
    def is_prompted(self) -> bool:
        """A person began the turn, with words that are known."""
        return bool(self.prompt) and not self.turn.automatic

    @cached_property
    def foreign(self) -> Terms:
        """What the person, or a wake for other oaths, brought up that has nothing to do with the oath."""
        if not (self.is_prompted or self.turn.wake_id):
            return frozenset()
        return self.asked - self.subject.around - _STATES

    @cached_property
    def is_topic(self) -> bool:
        """The talk has not moved on since it was promised, so "it" means this oath."""
        since = (step for step in self.oath.history if step.at >= self.oath.promised_at)
        return self.is_latest and all(step.reason != ELSEWHERE for step in since)

    @property
    def is_early(self) -> bool:
        due = self.oath.promise.due_at
        return due is not None and self.turn.at < due - min(EARLY, (due - self.oath.promised_at) / 4)

    @cached_property
    def running(self) -> list[Backing]:
        """Its own background task, and those started with it, as far as they are still going."""
        own = self.oath.backing
        return [
            task
            for task in self.turn.backing
            if own and is_task(own) and is_task(task)
            if task.id == own.id or (task.first_seen_at == own.first_seen_at and task.id not in self.claimed)
        ]

    @cached_property
    def started(self) -> Backing | None:
        """A task that began in this turn."""
        fresh = (task for task in self.turn.backing if task.first_seen_at == self.turn.at and is_task(task))
        return next(fresh, None)

    @property
    def successor(self) -> Backing | None:
        return self.started if self.has_ended else None

    @cached_property
    def is_over(self) -> bool:
        """The runtime shows that its work has ended, and that none of it goes on."""
        return self.has_ended and not self.running and not self.successor

    @cached_property
    def is_order(self) -> bool:
        """The person asked for other work, and not for a fact."""
        return bool(self.foreign) and not words.QUESTION.search(plain(self.prompt))

    @property
    def is_unprompted(self) -> bool:
        """No person began the turn. A runtime that passed the request on would have passed this prompt on."""
        return self.turn.automatic or (not self.prompt and bool(self.oath.request))

    @property
    def is_due(self) -> bool:
        return self.oath.promise.due_at is not None and not self.is_early

    @cached_property
    def speaks_up(self) -> bool:
        """Nothing has come up since, and the agent speaks of its own accord, with no other news."""
        if self.prompt or not (self.is_unprompted and self.is_topic and self.said):
            return False
        due = self.oath.promise.due_at
        is_on_the_dot = due is not None and self.is_due and self.turn.at <= due + EARLY
        return is_on_the_dot or not words.OTHER_NEWS.search(plain(self.said[0].text))

    @cached_property
    def floor(self) -> Floor:
        if self.turn.wake_id:
            return Floor.ASIDE
        if self.is_prompted:
            return self._floor_given()
        if self.turn.automatic and self._is_summoned():
            return Floor.SUMMONED
        return Floor.RETURNED if self._has_returned() else Floor.ASIDE

    @cached_property
    def mine(self) -> list[Statement]:
        """The clauses that may be about the oath."""
        if self.floor is Floor.ASIDE and not self.is_over:
            is_brief = len(self.said) < FULL_REPORT
            if self.heard.isdisjoint(self.subject.around if is_brief else self.subject.named):
                return []
        return [statement for statement in self.said if self._concerns(statement)]

    def _floor_given(self) -> Floor:
        subject, said = self.subject, plain(self.prompt)
        if subject.is_other(self.prompt) or words.EARLIER.search(said):
            return Floor.ASIDE
        if len(self.foreign) <= 1 and self._asks_after(said):
            return Floor.ASKED
        return Floor.RETURNED if self.is_topic and self._gets_on_with_it(said) else Floor.ASIDE

    def _gets_on_with_it(self, said: str) -> bool:
        """ "ok" lets the agent do what it promised, unless it answers a question about other work."""
        promise, is_go_ahead = self.oath.promise, words.GO_AHEAD.fullmatch(said)
        if "?" in self.oath.context or not owes_answer(promise) or self.is_early:
            return False
        if not is_go_ahead and words.QUESTION.search(said):
            return False
        is_linked = bool(self.heard & self.subject.around)
        if self.asked and not is_go_ahead:
            is_chat = len(self.asked) <= 3 and not self.asked & self.heard and len(self.said) <= 3
            return promise.trigger is Trigger.NOW and is_chat and is_linked
        is_figure = len(self.said) <= 2 and any(each.has_value for each in self.said)
        return promise.trigger is Trigger.NOW or is_linked or is_figure

    def _asks_after(self, said: str) -> bool:
        subject = self.subject
        other_words = set(re.findall(r"[a-z0-9]+|\w", said)) - _ASKING_WORDS
        is_plain = not self.foreign and all(
            terms(word) if word.isascii() else word in subject.wording for word in other_words
        )
        is_asking = words.ASKING_AFTER.search(said)
        if self.asked & subject.named - _STATES or (self.asked and is_plain and not self.asked & self.rivals):
            # "Is CI green on main?" is another question, if the answer takes up the new word.
            return bool(is_asking or (is_plain and "?" in said)) and not self.foreign & self.heard
        if not (is_asking or words.BARE_QUESTION.fullmatch(said)) or self.asked & self.rivals:
            return False
        is_meant = self.is_topic or words.ASKING_FOR_NEWS.search(said) or self.heard & subject.named
        return bool(is_plain and self.is_latest and is_meant)

    def _has_returned(self) -> bool:
        subject, heard = self.subject, self.heard | self.asked
        if subject.is_sibling(self.prompt):
            return False
        if not self.is_notice and words.ROUTINE_PROMPT.search(plain(self.prompt)):
            about = subject.around if self.is_due else subject.named
            return bool(self.asked & about) or subject.is_named_in(self.heard)
        if heard & subject.named - WORKERS:
            return True
        if heard & self.rivals or not self.is_latest:
            return False
        if subject.knows(heard) or len(heard & subject.around - WORKERS) >= 2:
            return True
        if self.prompt:
            is_requested = self.is_topic and heard & subject.goal - WORKERS
            return bool(is_requested or (self.is_notice and heard & WORKERS and subject.around & WORKERS))
        opening = plain(self.said[0].text) if self.said else ""
        is_related = self.speaks_up or (self.is_topic and bool(heard & subject.around))
        return is_related or self.has_ended or bool(words.COMING_BACK.search(opening))

    @cached_property
    def is_notice(self) -> bool:
        """The turn began with word that some task had ended."""
        return bool(words.NOTIFICATION.search(plain(self.turn.user_text[:1000])))

    @property
    def has_ended(self) -> bool:
        """Its background task is no longer reported."""
        own = self.oath.backing
        return own is not None and is_task(own) and all(task.id != own.id for task in self.turn.backing)

    def _is_summoned(self) -> bool:
        own = self.oath.backing
        if own is None:
            # The runtime may know of a task that was never seen to start.
            is_vague = self.is_topic and not self.subject.named - WORKERS
            return self.is_notice and (is_vague or self.subject.is_named_in(self.asked))
        if len(own.id) > 3 and own.id in self.turn.user_text[:4000]:
            return True
        has_fired = own.fires_at <= self.turn.at + EARLY if own.fires_at else not is_task(own)
        if not (has_fired or self.has_ended) or self.subject.is_other(self.prompt):
            return False
        if any(name != own.id and len(name) > 3 and name in self.turn.user_text for name in self.claimed):
            return False
        if own.fires_at and not own.recurring and own.description and own.description in self.turn.user_text:
            return True
        if not self.prompt:
            return not self.is_early and (own.fires_at is not None or self.is_topic)
        about = terms(own.description) | self.subject.named
        return bool(self.asked & about) or (self.is_topic and self.has_ended and self.is_notice)

    def _is_echo(self, statement: Statement) -> bool:
        """Given that the other request used the same words: is the clause part of the answer to that?"""
        is_long = len(self.said) >= FULL_REPORT and not numbered(statement.terms)
        return is_long or statement.says is Says.FACT

    def is_news(self, statement: Statement) -> bool:
        """After its answer, the agent adds word of the oath's work that nobody asked for."""
        if statement is self.said[0] or statement.terms & (self.foreign | self.rivals):
            return False
        if not self.is_over and (self.is_order or self.running or len(self.said) >= FULL_REPORT):
            return False
        known = statement.terms & self.subject.around - self.asked
        if (known or self.is_over) and not self.is_order and statement.says is Says.ENDED:
            if statement.topic and statement.topic <= known:
                return True
            if self.is_over and words.FOLLOWING_UP.search(plain(statement.text)):
                return True
        return self.is_over and len(known) >= 2

    def _concerns(self, statement: Statement) -> bool:
        subject = self.subject
        shared = statement.terms & subject.named
        if self.floor is Floor.SUMMONED:
            return bool(shared or not statement.terms & self.rivals)
        if self.floor is Floor.ASIDE:
            if self.is_news(statement):
                return not subject.is_sibling(statement.text)
            if not shared or (self.foreign and shared <= self.asked and self._is_echo(statement)):
                return False
            if (statement.topic or statement.terms) & self.foreign:
                return False
            is_topic = bool(statement.topic) and subject.knows(statement.topic)
            is_brought_up = shared - self.asked and (
                self.is_over or words.FOLLOWING_UP.search(plain(statement.text))
            )
            if not (subject.is_named_in(statement.terms) or is_topic or is_brought_up):
                return False
        elif not shared and statement.terms & self.rivals:
            return False
        is_past = self.oath.promise.trigger is Trigger.EVENT and words.EARLIER.search(plain(statement.text))
        return not is_past and not subject.is_other(statement.text)


def hearings(oaths: list[Oath], turn: TurnEnded) -> Iterator[Hearing]:
    if not oaths:
        return
    said = [] if is_silence(turn.text) else statements(turn.text)
    heard = frozenset().union(*(statement.terms for statement in said))
    prompt = gist(turn.user_text)
    subjects = [Subject.of(oath) for oath in oaths]
    named = frozenset().union(*(subject.named for subject in subjects)) - WORKERS
    latest = max(oath.promised_at for oath in oaths)
    claimed = frozenset(oath.backing.id for oath in oaths if oath.backing)
    for oath, subject in zip(oaths, subjects, strict=True):
        rivals = named - subject.named
        is_latest = oath.promised_at == latest
        yield Hearing(oath, subject, turn, prompt, terms(prompt), said, heard, rivals, is_latest, claimed)
