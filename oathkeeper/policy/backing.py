"""Which background task or scheduled job, if any, will bring the agent back for a promise."""

from datetime import datetime, timedelta

from oathkeeper.config import Settings
from oathkeeper.model.events import TurnEnded
from oathkeeper.model.records import Backing, Promise, Trigger
from oathkeeper.model.text import one_line
from oathkeeper.policy.timing import covers
from oathkeeper.policy.tools import CALL_PREFIX, scheduling, spoken_text
from oathkeeper.settle import words
from oathkeeper.settle.subject import Subject
from oathkeeper.settle.terms import WORKERS, plain, terms

__all__ = ["backing_for", "is_task", "renewed", "spoken_text", "track"]

MAX_BACKING = 50
STALE = timedelta(hours=12)
"""A task this old is part of the furniture, and a job known only from a call may be long gone."""
SOON = timedelta(hours=1)


def track(known: list[Backing], turn: TurnEnded, settings: Settings) -> list[Backing]:
    """The conversation's backing after this turn: what the runtime reports, and what calls have set up."""
    first_seen = {each.id: each.first_seen_at for each in known}
    reported = [
        each.model_copy(
            update={
                "description": one_line(each.description, 200),
                "first_seen_at": first_seen.get(each.id) or each.first_seen_at or turn.at,
            }
        )
        for each in turn.backing
    ]
    calls = scheduling(turn, settings)
    earlier = [
        _aged(each, turn.at)
        for each in known
        if each.id.startswith(CALL_PREFIX) and not calls.removed and _is_to_come(each, turn.at)
    ]
    # A runtime that reports a new job knows more of it than the call's arguments tell.
    is_reported = any(each.fires_at and each.id not in first_seen for each in reported)
    everything = reported + earlier + ([] if is_reported else calls.added)
    return sorted(everything, key=lambda each: each.first_seen_at or turn.at)[-MAX_BACKING:]


def backing_for(promise: Promise, known: list[Backing], turn: TurnEnded) -> Backing | None:
    """The one of `known` that belongs to the promise: the best match in words, and then the newest."""
    if not known:
        return None
    subject = Subject.said(promise, turn.text[-1000:], "" if turn.automatic else turn.user_text[:500])
    fitting = [each for each in known if _belongs(each, promise, subject, turn.at)]
    return max(
        fitting,
        default=None,
        key=lambda each: (
            promise.due_at is not None and _is_job(each),
            len(terms(each.description) & subject.named),
            each.first_seen_at or turn.at,
        ),
    )


def renewed(old: Backing | None, promise: Promise, known: list[Backing], turn: TurnEnded) -> Backing | None:
    """The backing of a restated oath. Its new words may be only "the rest", so the old backing holds."""
    found = backing_for(promise, known, turn)
    if found or old is None:
        return found
    same = (each for each in known if each.id == old.id)
    batch = (
        each for each in known if is_task(old) and is_task(each) and each.first_seen_at == old.first_seen_at
    )
    return next(same, None) or next(batch, None)


def is_task(backing: Backing) -> bool:
    """A background task that will end, and so bring the agent back."""
    return not _is_job(backing) and not words.SERVICE.search(plain(backing.description))


def _is_job(backing: Backing) -> bool:
    return bool(backing.fires_at or backing.recurring or backing.untimed_job)


def _aged(job: Backing, now: datetime) -> Backing:
    """A call tells only when a recurring job fires first."""
    has_fired = job.fires_at is not None and job.fires_at <= now
    return job.model_copy(update={"fires_at": None, "untimed_job": True}) if has_fired else job


def _is_to_come(job: Backing, now: datetime) -> bool:
    if job.fires_at and not job.recurring:
        return job.fires_at > now
    return now - (job.first_seen_at or now) < STALE


def _belongs(backing: Backing, promise: Promise, subject: Subject, now: datetime) -> bool:
    description = plain(backing.description)
    age = now - (backing.first_seen_at or now)
    is_new = not age
    is_named = bool(terms(description) & subject.named - WORKERS) and not subject.is_other(description)
    if not _is_job(backing):
        if not is_task(backing) or age > STALE:
            return False
        if is_named:
            return True
        is_other = subject.is_sibling(description) if is_new else subject.is_other(description)
        if is_other or words.OUTSIDE.search(plain(promise.condition or "")):
            return False
        names_no_task = not subject.awaited - WORKERS or bool(subject.awaited & WORKERS)
        return is_new or (promise.trigger is Trigger.EVENT and names_no_task and age < SOON)
    is_routine = backing.recurring or bool(words.ROUTINE.search(description))
    if not is_named and not (is_new and not (is_routine and terms(description))):
        return False
    if backing.fires_at is None:
        return is_new or promise.due_at is None
    if promise.due_at:
        return covers(backing, promise.due_at, now)
    return backing.fires_at - now <= SOON or (is_new and is_named)
