"""One conversation, put through detection and policy on its transcript's own clock.

A transcript cannot say what a woken agent would have answered. So a wake is counted and not sent, its
oath stays open for the turns that really followed, and no recheck is counted after it. A wake that the
transcript does hold, from a daemon that was running at the time, is followed through.
"""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from oathkeeper.config import Settings
from oathkeeper.model import lifecycle
from oathkeeper.model.events import Closed, Event, Observed, TurnEnded, TurnStarted
from oathkeeper.model.records import PROMPT_MARKER, Cause, Conversation, Key, Oath, Status
from oathkeeper.policy import clock, reading, turns, wakes
from oathkeeper.policy.moment import Moment
from oathkeeper.runtimes import dialects
from oathkeeper.settle.replies import heads_a_line

NEVER = datetime.max.replace(tzinfo=UTC)
REMEMBERED = 32
LONGEST_TURN = timedelta(hours=12)
DEATHS = (Cause.TURN_DIED, Cause.LIMIT_RESET)


class Ending(StrEnum):
    KEPT = "kept_unaided"
    WOKEN = "kept_when_woken"
    CHASED = "kept_when_asked"
    """Overdue, and kept only after someone spoke first."""
    DROPPED = "never_kept"
    CALLED_OFF = "called_off"
    NOT_DUE = "not_yet_due"
    OPEN_AT_END = "open_at_end"
    """The file ends before it fell due, so nothing shows what became of it."""


class Sent(NamedTuple):
    at: datetime
    cause: Cause
    words: str


@dataclass
class Case:
    """What became of one promise."""

    key: Key
    turn: str
    """The id of the turn that made it."""
    oath: Oath
    first_words: str
    ending: Ending = Ending.NOT_DUE
    first_wake_at: datetime | None = None
    woken_for: object = None
    """The `round` that the latest wake was for."""
    wakes: list[Sent] = field(default_factory=list)
    """A wake that several oaths share is counted for the first of them."""
    asked_at: datetime | None = None
    """When the person first spoke after it was overdue."""

    @property
    def round(self) -> object:
        """Changes with whatever would call for another wake, even if the last had been answered."""
        return self.oath.promised_at, self.oath.wakes, self.oath.due_cause in DEATHS

    @property
    def waited(self) -> timedelta | None:
        """From the promise to its result; if there was none, to the person's return."""
        is_kept = self.ending in (Ending.KEPT, Ending.WOKEN, Ending.CHASED)
        until = self.oath.finished_at if is_kept else self.asked_at
        return until - self.oath.created_at if until else None


class Replay:
    def __init__(self, key: Key, settings: Settings) -> None:
        self._conversation = Conversation(key=key)
        self._settings = settings
        self._cases: dict[str, Case] = {}
        self._now = datetime.min.replace(tzinfo=UTC)
        self._started_at: datetime | None = None
        self._is_closed = False

    @property
    def is_waiting(self) -> bool:
        return bool(self._cases)

    def feed(self, event: Event) -> list[Case]:
        """The cases that ended before the event, or with it."""
        conversation = self._conversation
        ended = self._run_until(event.at, event if isinstance(event, Observed) and event.moved else None)
        self._now = max(self._now, event.at)
        self._is_closed = isinstance(event, Closed)
        moment, is_prompted = self._moment(), False
        if isinstance(event, TurnStarted):
            self._started_at = event.at
        elif isinstance(event, TurnEnded):
            if event.wake_id or event.user_text.startswith(PROMPT_MARKER) or heads_a_line(event.text[:100]):
                event = self._as_reply(event, moment)
            elif is_prompted := bool(event.user_text and not event.automatic):
                for case in (case for case in self._cases.values() if case.first_wake_at):
                    case.asked_at = case.asked_at or self._started_at or event.at
            self._started_at = None
        turns.apply(
            conversation, event, reading.read(conversation, event, self._settings, dialects.known()), moment
        )
        if conversation.oaths and not isinstance(event, TurnStarted):
            if not self._unwoken():
                self._stand_back()
            clock.tick(conversation, moment)
        del conversation.seen[:-REMEMBERED]
        for oath in conversation.oaths:
            self._cases.setdefault(oath.id, Case(conversation.key, event.id, oath, oath.promise.text))
        return ended + self._collect(is_prompted)

    def finish(self, last_record_at: datetime, now: datetime) -> list[Case]:
        """The file has ended. If the conversation stayed open, nothing more was said in it until `now`."""
        cases = self._run_until(now) + list(self._cases.values())
        for case in cases:
            if case.first_wake_at is None:
                case.ending = Ending.NOT_DUE if case.oath.status == Status.PENDING else Ending.OPEN_AT_END
            elif case.first_wake_at > last_record_at and case.oath.due_cause not in DEATHS:
                case.ending = Ending.OPEN_AT_END
            else:
                case.ending = Ending.DROPPED
        return cases

    def _moment(self) -> Moment:
        # Unlike a hook, a transcript shows where every turn ended.
        return Moment(self._now, self._settings, busy_lapse=LONGEST_TURN)

    def _run_until(self, end: datetime, moving: Observed | None = None) -> list[Case]:
        """`moving` names the work that a look at any time until then would have found making progress."""
        conversation = self._conversation
        ended: list[Case] = []
        while self._cases and conversation.next_at and conversation.next_at < end:
            self._now = max(self._now, conversation.next_at)
            moment = self._moment()
            if moving:
                seen = replace(moving, at=self._now, moved=dict.fromkeys(moving.moved, self._now))
                turns.apply(conversation, seen, None, moment)
            clock.tick(conversation, moment)
            ended += self._collect(is_prompted=False)
            if wakes.route_to_wake(conversation, moment) is not None:
                if not self._is_closed:
                    self._count_wake(self._now)
                self._stand_back()
                clock.tick(conversation, moment)
        return ended

    def _as_reply(self, turn: TurnEnded, moment: Moment) -> TurnEnded:
        """Sends the wake that the transcript holds: for what is overdue, or else for what was due next."""
        conversation = self._conversation
        if not conversation.open_oaths:
            return turn
        if all(oath.status != Status.QUEUED for oath in conversation.open_oaths):
            first = min(conversation.open_oaths, key=lambda oath: oath.due_at or NEVER)
            lifecycle.move(first, Status.QUEUED, self._now, "fell due")
        self._count_wake(self._started_at or turn.at)
        conversation.busy_until = None
        wake = wakes.begin(conversation, moment, by_hook=True)
        return replace(turn, wake_id=wake.id) if wake else turn

    def _unwoken(self) -> list[Case]:
        queued = (case for case in self._cases.values() if case.oath.status == Status.QUEUED)
        return [case for case in queued if case.woken_for != case.round]

    def _count_wake(self, at: datetime) -> None:
        if fresh := self._unwoken():
            fresh[0].wakes.append(Sent(at, fresh[0].oath.due_cause, fresh[0].oath.promise.text))
        for case in fresh:
            case.woken_for, case.first_wake_at = case.round, case.first_wake_at or at

    def _stand_back(self) -> None:
        """What is queued has had its wake, so policy need not offer it again until more falls due."""
        pending = (oath.due_at for oath in self._conversation.oaths if oath.status == Status.PENDING)
        self._conversation.look_at = min(filter(None, pending), default=NEVER)

    def _collect(self, is_prompted: bool) -> list[Case]:
        ended = [self._cases.pop(oath.id) for oath in self._conversation.oaths if not oath.status.is_open]
        self._conversation.oaths = self._conversation.open_oaths
        for case in ended:
            if case.oath.status == Status.DELIVERED:
                case.ending = Ending.WOKEN
            elif case.oath.status == Status.KEPT:
                case.ending = Ending.CHASED if is_prompted and case.first_wake_at else Ending.KEPT
            else:
                case.ending = Ending.CALLED_OFF if case.oath.status == Status.CANCELLED else Ending.DROPPED
        return ended
