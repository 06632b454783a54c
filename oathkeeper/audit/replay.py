"""One conversation, put through detection and policy on its transcript's own clock.

A transcript cannot say what a woken agent would have answered. So a wake is counted and not sent, its
oath stays open for the turns that really followed, and no recheck is counted after it.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from oathkeeper.config import Settings
from oathkeeper.model.events import Event, TurnEnded, TurnStarted
from oathkeeper.model.records import PROMPT_MARKER, Conversation, Key, Oath, Status
from oathkeeper.policy import clock, turns, wakes
from oathkeeper.policy.moment import Moment

NEVER = datetime.max.replace(tzinfo=UTC)
REMEMBERED = 32
LONGEST_TURN = timedelta(hours=12)


class Ending(StrEnum):
    KEPT = "kept_unaided"
    CHASED = "kept_when_asked"
    """Overdue, and kept only after someone spoke first."""
    DROPPED = "never_kept"
    CALLED_OFF = "called_off"
    NOT_DUE = "not_yet_due"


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
    woken_for: datetime | None = None
    """The due time that the latest wake was for."""
    wakes: int = 0
    """A wake that several oaths share is counted for the first of them."""
    asked_at: datetime | None = None
    """When the person first spoke after it was overdue."""

    @property
    def waited(self) -> timedelta | None:
        """From the promise to its result; if there was none, to the person's return."""
        is_kept = self.ending in (Ending.KEPT, Ending.CHASED)
        until = self.oath.finished_at if is_kept else self.asked_at
        return until - self.oath.created_at if until else None


class Replay:
    def __init__(self, key: Key, settings: Settings) -> None:
        self._conversation = Conversation(key=key)
        self._settings = settings
        self._cases: dict[str, Case] = {}
        self._now = datetime.min.replace(tzinfo=UTC)
        self._started_at: datetime | None = None

    @property
    def is_waiting(self) -> bool:
        return bool(self._cases)

    def feed(self, event: Event) -> list[Case]:
        """The cases that ended before the event, or with it."""
        conversation = self._conversation
        ended = self._run_until(event.at)
        self._now = max(self._now, event.at)
        moment = self._moment()
        turns.apply(conversation, event, moment)
        if conversation.oaths and not isinstance(event, TurnStarted):
            if not self._unwoken():
                self._stand_back()
            clock.tick(conversation, moment)
        del conversation.seen[:-REMEMBERED]
        is_prompted = False
        if isinstance(event, TurnStarted):
            self._started_at = event.at
        elif isinstance(event, TurnEnded):
            is_prompted = PROMPT_MARKER in event.user_text or bool(event.user_text and not event.automatic)
            for case in self._cases.values():
                if is_prompted and case.first_wake_at:
                    case.asked_at = case.asked_at or self._started_at or event.at
            self._started_at = None
        for oath in conversation.oaths:
            self._cases.setdefault(oath.id, Case(conversation.key, event.id, oath, oath.promise.text))
        return ended + self._collect(is_prompted)

    def finish(self, now: datetime) -> list[Case]:
        """The transcript has ended, and nothing more was said until `now`."""
        ended = self._run_until(now)
        for case in self._cases.values():
            case.ending = Ending.DROPPED if case.oath.status == Status.QUEUED else Ending.NOT_DUE
        return ended + list(self._cases.values())

    def _moment(self) -> Moment:
        # Unlike a hook, a transcript shows where every turn ended.
        return Moment(self._now, self._settings, busy_lapse=LONGEST_TURN)

    def _run_until(self, end: datetime) -> list[Case]:
        conversation = self._conversation
        ended: list[Case] = []
        while self._cases and conversation.next_at and conversation.next_at < end:
            self._now = max(self._now, conversation.next_at)
            moment = self._moment()
            clock.tick(conversation, moment)
            ended += self._collect(is_prompted=False)
            if wakes.route_to_wake(conversation, moment) is not None:
                self._count_wake()
                clock.tick(conversation, moment)
        return ended

    def _unwoken(self) -> list[Case]:
        queued = (case for case in self._cases.values() if case.oath.status == Status.QUEUED)
        return [case for case in queued if case.woken_for != case.oath.due_at]

    def _count_wake(self) -> None:
        if fresh := self._unwoken():
            fresh[0].wakes += 1
            self._conversation.woken_at.append(self._now)
        for case in fresh:
            case.woken_for, case.first_wake_at = case.oath.due_at, case.first_wake_at or self._now
        self._stand_back()

    def _stand_back(self) -> None:
        """What is queued has had its wake, so policy need not offer it again until more falls due."""
        pending = (oath.due_at for oath in self._conversation.oaths if oath.status == Status.PENDING)
        self._conversation.look_at = min(filter(None, pending), default=NEVER)

    def _collect(self, is_prompted: bool) -> list[Case]:
        ended = [self._cases.pop(oath.id) for oath in self._conversation.oaths if not oath.status.is_open]
        self._conversation.oaths = self._conversation.open_oaths
        for case in ended:
            if case.oath.status == Status.KEPT:
                case.ending = Ending.CHASED if is_prompted and case.first_wake_at else Ending.KEPT
            else:
                case.ending = Ending.CALLED_OFF if case.oath.status == Status.CANCELLED else Ending.DROPPED
        return ended
