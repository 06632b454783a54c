"""What a later turn, or the reply to a wake, means for each open oath.

A spare wake is cheaper than a broken promise, so an oath is closed only on evidence: a clause that
gives a result, about the oath's subject, with nothing in the message saying that the work goes on.
How much evidence is needed depends on why the agent spoke. When it came back by itself, or was asked
how things stand, "All done" is enough. When it was answering something else, the clause must name
the subject, and must not be part of that answer.
"""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from oathkeeper.detect.dedup import conflicts, same_promise
from oathkeeper.events import TurnEnded
from oathkeeper.model import Oath, Promise, Trigger
from oathkeeper.policy import words
from oathkeeper.policy.statements import (
    Says,
    Statement,
    clauses,
    is_acknowledgement,
    is_silence,
    statements,
    unmarked,
)
from oathkeeper.policy.subject import Subject, parts
from oathkeeper.policy.terms import WORKERS, Terms, numbered, plain, terms
from oathkeeper.text import one_line

EARLY = timedelta(minutes=2)
"""A reminder given this long before its time is on time."""
REQUEST_CHARACTERS = 2000

_CALL_OFF_TERMS = terms(words.CALL_OFF_WORDS)
_RESULTS = (Says.ENDED, Says.REPORT)


class Fate(StrEnum):
    KEPT = "kept"
    RESTATED = "restated"
    CALLED_OFF = "called_off"
    UNTOUCHED = "untouched"


@dataclass(frozen=True)
class Settlement:
    oath: Oath
    fate: Fate
    reason: str
    promise: Promise | None = None
    """The new wording, when restated by a detected promise. None for a bare "still running"."""
    unsure: bool = False
    """Untouched, but near enough that a language model should look."""


def settle_turn(oaths: list[Oath], turn: TurnEnded, promises: list[Promise]) -> list[Settlement]:
    """One settlement for each oath. Those of `promises` that none takes are new."""
    said = [] if not oaths or is_silence(turn.text) else statements(turn.text)
    return [_Hearing(oath, oaths, turn, said).settle(promises) for oath in oaths]


def settle_reply(oaths: list[Oath], text: str, promises: list[Promise]) -> list[Settlement]:
    """One settlement for each oath of a wake. `KEPT` means that the reply gave its result."""
    if is_silence(text):
        return [Settlement(oath, Fate.UNTOUCHED, "the agent was woken and gave no result") for oath in oaths]
    said = statements(text)
    return [_answer(oath, oaths, text, said, promises) for oath in oaths]


class _Hearing:
    """One oath against one ordinary turn."""

    def __init__(self, oath: Oath, oaths: list[Oath], turn: TurnEnded, said: list[Statement]) -> None:
        self.oath, self.turn, self.said = oath, turn, said
        self.subject = subject = Subject.of(oath)
        self.rivals = _rival_terms(oath, oaths)
        self.is_latest = oath.promised_at == max(each.promised_at for each in oaths)
        self.prompt = turn.user_text[:REQUEST_CHARACTERS]
        self.asked = terms(self.prompt)
        self.foreign = frozenset() if turn.automatic else self.asked - subject.around
        """What the person brought up that has nothing to do with the oath."""
        self.has_turn = self._has_turn()

    def _has_turn(self) -> bool:
        """Whether the turn is the oath's own, so that "it" and "the rest" mean its subject."""
        subject, prompt = self.subject, self.prompt
        if self.turn.automatic or not prompt.strip():
            if self.oath.backing and len(self.oath.backing.id) > 3 and self.oath.backing.id in prompt:
                return True
            heard = self.asked.union(*(statement.terms for statement in self.said))
            if subject.is_other(self.turn.text[:200]) and not subject.is_named_in(heard):
                return False
            if heard & subject.named - WORKERS or (self.is_latest and not heard - WORKERS):
                return True
            return self.is_latest and not heard & self.rivals and self._fits_loosely(heard)
        if self.asked & subject.named:
            asks_after = words.ASKING_AFTER.search(plain(prompt))
            return not subject.is_other(prompt) and (
                not self.foreign or bool(asks_after and len(self.foreign) < 3)
            )
        return self.is_latest and not self.foreign and not self.asked & self.rivals

    def _fits_loosely(self, heard: Terms) -> bool:
        shared = heard & self.subject.around
        return len(shared) >= 2 or bool(heard & WORKERS and self.subject.around & WORKERS)

    def settle(self, promises: list[Promise]) -> Settlement:
        oath = self.oath
        repeated = next((promise for promise in promises if self._repeats(promise)), None)
        if not repeated and (call := self._called_off()):
            return Settlement(oath, Fate.CALLED_OFF, f"the person called it off: {_quote(call)}")
        if repeated:
            return Settlement(oath, Fate.RESTATED, f"restated: {_quote(repeated.text)}", repeated)
        mine = [statement for statement in self.said if self._concerns(statement)]
        if going := _under_way(mine, self.said):
            if self._is_early():
                return Settlement(oath, Fate.UNTOUCHED, f"still under way: {_quote(going.text)}")
            return Settlement(oath, Fate.RESTATED, f"still under way: {_quote(going.text)}")
        result = self._result(mine)
        if result and self._is_whole(result):
            return Settlement(oath, Fate.KEPT, f"the agent came back by itself: {_quote(result.text)}")
        if result or any(statement.terms & self.subject.named for statement in self.said):
            return Settlement(
                oath, Fate.UNTOUCHED, "a later turn touched on it and gave no clear result", unsure=True
            )
        unsure = bool(self.said) and (self.has_turn or self.turn.automatic)
        return Settlement(oath, Fate.UNTOUCHED, "a later turn was about something else", unsure=unsure)

    def _repeats(self, promise: Promise) -> bool:
        old, subject = self.oath.promise, self.subject
        new = Subject.said(promise, self.turn.text, "" if self.turn.automatic else self.prompt)
        if subject.is_other(new.wording) and not self.turn.automatic:
            return False
        if _is_reminder(old) or _is_reminder(promise):
            return _is_same_reminder(self.oath, subject, promise, new, self.prompt)
        own = terms(promise.text) - WORKERS
        if not own & subject.named and own & self.rivals:
            return False
        if self.has_turn:
            if self._is_early() and promise.trigger is not Trigger.TIME and not own <= subject.around:
                return bool(own & subject.named)
            return not _names_another(subject, promise)
        if self.foreign & new.named and not subject.is_named_in(own):
            return False
        if same_promise(old.text, promise.text) and own:
            return True
        return (
            not conflicts(old.text, promise.text)
            and subject.is_named_in(new.named)
            and not self.foreign & own
        )

    def _called_off(self) -> str | None:
        if self.turn.automatic:
            return None
        subject = self.subject
        agreed = any(
            words.STANDING_DOWN.search(plain(each.text)) and each.terms & subject.named for each in self.said
        )
        for clause in clauses(self.prompt):
            said = plain(clause)
            cue = words.CALLING_OFF.search(said)
            if not cue or words.INSISTING.search(said) or subject.is_other(clause):
                continue
            target = terms(said[cue.start() :].partition(",")[0]) - _CALL_OFF_TERMS - terms(cue[0])
            target = target or terms(clause) - _CALL_OFF_TERMS
            if target & subject.named:
                if agreed or len(target - subject.around) <= len(target & subject.around) // 2:
                    return clause
            elif agreed or (self.is_latest and not target and not self.asked & self.rivals):
                return clause
        return None

    def _concerns(self, statement: Statement) -> bool:
        subject = self.subject
        if subject.is_other(statement.text):
            return False
        shared = statement.terms & subject.named
        if not shared and statement.terms & self.rivals:
            return False
        if self.has_turn:
            return (
                statement.says is not Says.UNDER_WAY
                or bool(shared)
                or not statement.topic - subject.around - WORKERS
            )
        if not shared or (statement.topic or statement.terms) & self.foreign:
            return False
        return subject.is_named_in(statement.terms) or bool(
            statement.topic and statement.topic <= subject.around
        )

    def _result(self, mine: list[Statement]) -> Statement | None:
        oath, subject = self.oath, self.subject
        if _is_reminder(oath.promise):
            on_time = not self._is_early() and any(words.REMINDING.search(plain(s.text)) for s in self.said)
            return next((s for s in self.said if on_time and s.terms & subject.named), None)
        ended = [s for s in mine if s.says is Says.ENDED]
        wording = plain(oath.promise.text)
        is_asked = bool(self.prompt) and not self.turn.automatic
        if (
            self._is_early()
            and not words.DEADLINE.search(wording)
            and (is_asked or words.AGAIN.search(wording))
        ):
            # A look that was promised for a later time is still owed then, unless the matter is over.
            return next(iter(ended), None)
        if self.has_turn:
            given = [s for s in mine if s.says in _RESULTS and self._is_own(s)]
            facts = [s for s in mine if s.says is Says.FACT and _gives_value(s, subject)]
            if oath.promise.trigger is Trigger.NOW or self.turn.automatic:
                facts += [s for s in mine if s.says is Says.FACT and subject.is_named_in(s.terms)]
            return next(iter(given + facts), None)
        volunteered = [
            s for s in mine if s.terms & subject.named - self.asked and subject.is_named_in(s.terms)
        ]
        given = [
            s
            for s in volunteered
            if s.says is Says.REPORT or (s.says is Says.FACT and _gives_value(s, subject))
        ]
        return next(iter(ended + given), None)

    def _is_own(self, statement: Statement) -> bool:
        """In the oath's own turn, a result is its result unless it plainly has another subject."""
        known = self.subject.around | WORKERS
        return bool(
            self.turn.automatic or self.prompt.strip() or statement.terms & known or not statement.topic
        )

    def _is_whole(self, result: Statement) -> bool:
        """False if the result may be only a part of what the oath waits for."""
        if any(
            words.WHOLE.search(plain(s.text))
            for s in self.said
            if s.says in _RESULTS and not s.topic - self.subject.around - WORKERS
        ):
            return True
        heard = frozenset().union(*(statement.terms for statement in self.said))
        if not all(part & heard for part in parts(self.oath.promise)):
            return False
        backing = self.oath.backing
        running = (
            backing and not backing.fires_at and any(each.id == backing.id for each in self.turn.backing)
        )
        return not running or (result.says is Says.ENDED and self.subject.is_named_in(result.terms))

    def _is_early(self) -> bool:
        due = self.oath.promise.due_at
        return due is not None and self.turn.at < due - min(EARLY, (due - self.oath.promised_at) / 4)


def _answer(
    oath: Oath, oaths: list[Oath], text: str, said: list[Statement], promises: list[Promise]
) -> Settlement:
    subject, rivals = Subject.of(oath), _rival_terms(oath, oaths)
    mine = [s for s in said if s.terms & subject.named - _shared_terms(oath, oaths) or not s.terms & rivals]
    heard = frozenset().union(*(statement.terms for statement in said))
    own = subject.named - _shared_terms(oath, oaths)
    is_whole = any(words.WHOLE.search(plain(s.text)) and not s.terms & rivals and not s.topic for s in said)
    if own and heard & rivals and not heard & own and not is_whole:
        return Settlement(oath, Fate.UNTOUCHED, "the agent was woken and its reply passed this promise over")
    spoken = [s for s in mine if not any(s.text in promise.text for promise in promises)]
    has_result = any(
        s.says in _RESULTS or (s.says is Says.FACT and words.VALUE.search(s.text)) for s in spoken
    )
    going = None
    if not _is_reminder(oath.promise):
        known = subject.around | WORKERS
        going = _under_way(
            [s for s in mine if not has_result or s.terms & subject.named or s.topic <= known], said
        )
        if (
            going
            and has_result
            and going.terms - known
            and not going.terms & subject.named
            and not going.topic
        ):
            going = None
    for promise in promises:
        new = terms(promise.text) - WORKERS
        if new & rivals and not new & own:
            continue
        awaited = terms(promise.condition) - WORKERS if promise.condition else new
        is_same = same_promise(oath.promise.text, promise.text) or not awaited - subject.around
        if going or is_same or not (has_result or (_is_reminder(oath.promise) and spoken)):
            return Settlement(oath, Fate.RESTATED, f"not yet: {_quote(promise.text)}", promise)
    if going or is_acknowledgement(text):
        return Settlement(oath, Fate.RESTATED, f"not yet: {_quote(going.text if going else text)}")
    return Settlement(oath, Fate.KEPT, f"the agent was woken and answered: {_quote(unmarked(text))}")


def _under_way(mine: list[Statement], said: list[Statement]) -> Statement | None:
    """The clause that says that the work goes on. In the middle of a long report, such words are findings."""
    edges = said if len(said) <= 8 else said[:3] + said[-3:]
    return next((s for s in mine if s.says is Says.UNDER_WAY and s in edges), None)


def _gives_value(statement: Statement, subject: Subject) -> bool:
    return bool(statement.terms & subject.named and words.VALUE.search(statement.text))


def _names_another(subject: Subject, promise: Promise) -> bool:
    """Whether the promise waits for something that the oath knows nothing of."""
    new = terms(promise.condition or promise.text) - WORKERS
    if numbered(new) and numbered(subject.named):
        return not numbered(new) & subject.around
    return bool(new and subject.named - WORKERS and not terms(promise.text) & subject.around)


def _is_reminder(promise: Promise) -> bool:
    return promise.trigger is not Trigger.EVENT and bool(words.REMINDING.search(plain(promise.text)))


def _is_same_reminder(oath: Oath, subject: Subject, promise: Promise, new: Subject, prompt: str) -> bool:
    """Reminders of one thing at two times are two reminders, unless the second moves the first."""
    mine = terms(promise.text)
    if mine and (
        not mine & subject.named or (mine - subject.around and terms(oath.promise.text) - new.around)
    ):
        return False
    if not mine and terms(prompt) - subject.around - terms(words.MOVING_WORDS):
        return False
    old, due = oath.promise.due_at, promise.due_at
    if old is None or due is None or abs(old - due) <= EARLY:
        return True
    return not words.ADDING.search(plain(f"{prompt} {promise.text}")) and (
        not mine or bool(words.MOVING.search(plain(f"{prompt} {promise.text}")))
    )


def _rival_terms(oath: Oath, oaths: list[Oath]) -> Terms:
    """What the other oaths name and this one does not."""
    others = frozenset().union(*(Subject.of(other).named for other in oaths if other is not oath))
    return others - Subject.of(oath).named - WORKERS


def _shared_terms(oath: Oath, oaths: list[Oath]) -> Terms:
    others = frozenset().union(*(Subject.of(other).named for other in oaths if other is not oath))
    return others & Subject.of(oath).named


def _quote(text: str) -> str:
    return f'"{one_line(text, 160)}"'
