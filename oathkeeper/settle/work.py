"""What is running, and which of it will bring the agent back for a promise."""

import re
from datetime import datetime, timedelta

from oathkeeper.lang.progress import says
from oathkeeper.lang.terms import terms
from oathkeeper.model.events import TurnEnded
from oathkeeper.model.records import Backing, FoundPromise
from oathkeeper.model.text import one_line
from oathkeeper.settle.calls import Scheduling, is_call
from oathkeeper.settle.subject import Subject, is_reminder, things

MAX_BACKING = 50
SOON = timedelta(hours=1)
STALE = timedelta(hours=12)
"""A task that has been still so long is part of the furniture, and a job known from a call may be gone."""


def track(known: list[Backing], turn: TurnEnded, calls: Scheduling) -> list[Backing]:
    """The conversation's backing after this turn: what the runtime reports, and what calls have set up."""
    before = {each.id: each for each in known}
    reported = [_carried(each, before.get(each.id), turn.at) for each in turn.backing]
    earlier = [
        _aged(each, turn.at)
        for each in known
        if is_call(each) and not (calls.removed or each.before_reset) and _is_to_come(each, turn.at)
    ]
    # A runtime that reports a new job knows more of it than the call's arguments tell.
    is_reported = any(each.fires_at and each.id not in before for each in reported)
    everything = reported + earlier + ([] if is_reported else calls.added)
    return sorted(everything, key=lambda each: each.last_sign or turn.at)[-MAX_BACKING:]


def is_working(turn: TurnEnded) -> bool:
    """Some task of the agent's has lately begun or moved."""
    tasks = (each for each in turn.backing if each.is_live and not each.is_job)
    return any(turn.at - (each.last_sign or turn.at) < SOON for each in tasks)


def backing_for(promise: FoundPromise, subject: Subject, turn: TurnEnded, own: list[str]) -> list[Backing]:
    """The turn's backing as far as it belongs to the promise, the likeliest first.

    `own` has the ids of what belonged to it before: a restatement may say no more than "the rest".
    """
    live = [each for each in turn.backing if each.is_live]
    holding = [each.id for each in live if each.id in own and not (each.is_job and promise.due_at)]
    return sorted(
        (each for each in live if each.id in holding or _belongs(each, promise, subject, turn.at)),
        reverse=True,
        key=lambda each: (
            promise.due_at is not None and each.is_job,
            each.last_sign or turn.at,
            len(terms(each.description) & subject.named),
        ),
    )


def _carried(reported: Backing, known: Backing | None, now: datetime) -> Backing:
    description = one_line(reported.description, 200)
    is_service = not (reported.is_job or reported.polls) and says("service", description)
    if known is None or (
        reported.is_seen_alive and known.is_seen_alive and known.targets != reported.targets
    ):
        known = reported  # An id may be used again, for another process.
    has_ended = known.idle and known.is_seen_alive and not reported.is_seen_alive
    signs = (
        reported.moved_at,
        known.moved_at,
        now if known.idle and not (reported.idle or has_ended) else None,
    )
    update = {
        "description": description,
        "first_seen_at": known.first_seen_at or now,
        "moved_at": max(filter(None, signs), default=None),
        "idle": reported.idle or has_ended or bool(is_service),
        "is_seen_alive": reported.is_seen_alive or has_ended,
        "before_reset": known.before_reset or reported.before_reset,
    }
    return reported.model_copy(update=update)


def _aged(job: Backing, now: datetime) -> Backing:
    """A call tells only when a recurring job fires first."""
    has_fired = job.fires_at is not None and job.fires_at <= now
    return job.model_copy(update={"fires_at": None, "untimed_job": True}) if has_fired else job


def _is_to_come(job: Backing, now: datetime) -> bool:
    if job.fires_at and not job.recurring:
        return job.fires_at > now
    return now - (job.first_seen_at or now) < STALE


def _belongs(backing: Backing, promise: FoundPromise, subject: Subject, now: datetime) -> bool:
    about = things(backing.description)
    is_named = bool(about & subject.named) and not subject.is_other(about)
    if backing.is_job:
        return _job_belongs(backing, promise, is_named, now)
    still_for = now - (backing.last_sign or now)
    if is_reminder(promise) or still_for > STALE:
        return False
    if is_named:
        return True
    is_theirs = says("outside", promise.condition or "") and things(promise.condition or "")
    return still_for < SOON and not is_theirs


def _job_belongs(job: Backing, promise: FoundPromise, is_named: bool, now: datetime) -> bool:
    is_new = job.first_seen_at == now
    is_routine = job.recurring or bool(says("routine", job.description))
    if not is_named and not (is_new and not (is_routine and terms(job.description))):
        return False
    if job.fires_at is None:
        return is_new or promise.due_at is None
    is_soon = job.fires_at - now <= SOON
    if promise.due_at is None:
        return is_soon or (is_new and is_named)
    # Agents round: "in about an hour" for a job that fires in 55 minutes, "shortly" for one in ten.
    is_on_time = abs(job.fires_at - promise.due_at) <= max(timedelta(seconds=90), (promise.due_at - now) / 10)
    is_vague = not re.search(r"\d", promise.text) and not is_reminder(promise)
    return is_on_time or (is_new and is_soon and is_vague)
