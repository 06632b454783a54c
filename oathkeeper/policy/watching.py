"""An oath whose awaited thing can be seen gets no wake while that runs, and one when it ends.

A look holds the oath for a while only, so that if its watcher goes away the timer takes over.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from oathkeeper.model import lifecycle
from oathkeeper.model.records import Backing, Cause, Conversation, Oath, Seen, Sight, Status, Watch
from oathkeeper.policy import oaths, timing
from oathkeeper.policy.moment import Moment

HOLD = timedelta(minutes=30)
RENEW_AFTER = timedelta(minutes=20)
POLLING_GRACE_SECONDS = 90
"""An agent's own loop sleeps up to a minute between its looks."""


def awaited(conversation: Conversation) -> list[Watch]:
    """Those that are worth looking at."""
    watching = (oath for oath in conversation.open_oaths if oath.status != Status.DELIVERING)
    return [
        each for oath in watching for each in oath.watches if each.target and each.state is not Seen.ENDED
    ]


def arm(oath: Oath, watches: list[Watch], at: datetime) -> None:
    """For a wait that has just begun, or begun again. What is still seen to run stays."""
    going = [each for each in oath.watches if each.state is not Seen.ENDED]
    if labels := {each.label for each in watches}:
        going = [each for each in oath.running_watches if not each.lags and each.label not in labels]
    ended = {each.id: each.note if each.state is Seen.ENDED else each.ended_as for each in oath.watches}
    oath.watches = going + [
        each.model_copy(update={"seen_at": at, "ended_as": ended.get(each.id)}) for each in watches
    ]
    for each in watches:
        is_unseen = each.state is Seen.UNSEEN
        lifecycle.note(oath, at, f"cannot watch {each.line}" if is_unseen else f"watching {each.label}")
    hold(oath, at)


def hold(oath: Oath, now: datetime) -> None:
    """Unlike a wait for backing, this one counts towards expiry."""
    if state(oath) is not Seen.RUNNING or not _follows_watches(oath):
        return
    until = max(each.seen_at or oath.created_at for each in oath.running_watches) + HOLD
    if until > max(oath.due_at or now, now):
        oath.due_at, oath.due_cause = until, Cause.UNWATCHED
        if oath.status == Status.QUEUED:
            lifecycle.move(oath, Status.PENDING, now, "what it waits on is still running")


def state(oath: Oath) -> Seen | None:
    """Once all else has ended, nothing is left to write an awaited file."""
    makers = [each for each in oath.watches if not each.is_product]
    if makers and all(each.state is Seen.ENDED for each in makers):
        return Seen.ENDED
    if makers and all(each.state is not Seen.RUNNING for each in makers):
        # One that cannot be seen may have died at once, so only the file's arrival tells anything.
        products = [each for each in oath.watches if each.is_product]
        return Seen.ENDED if products and all(each.state is Seen.ENDED for each in products) else Seen.UNSEEN
    states = {each.state for each in oath.watches}
    return next((each for each in (Seen.RUNNING, Seen.UNSEEN, Seen.ENDED) if each in states), None)


def still_holding(oath: Oath, work: list[Backing]) -> list[Backing]:
    """After the awaited thing has ended, only real work that has moved since: a loop may never notice."""
    if state(oath) is not Seen.ENDED:
        return work
    ended_at = max(each.seen_at or oath.created_at for each in oath.watches)
    return [each for each in work if not each.polls and each.moved_at and each.moved_at > ended_at]


def seen(conversation: Conversation, sights: dict[str, Sight], at: datetime, moment: Moment) -> None:
    for oath in conversation.open_oaths:
        before = state(oath)
        for each in oath.watches:
            if (sight := sights.get(each.id)) and each.state is not Seen.ENDED:
                has_turned = sight.state is not each.state
                each.state, each.note, each.seen_at = sight.state, sight.note, at
                if has_turned:
                    lifecycle.note(oath, at, "cannot watch " * (each.state is Seen.UNSEEN) + each.line)
        if (after := state(oath)) is not before:
            _turned(conversation, oath, after, at, moment)


def _turned(conversation: Conversation, oath: Oath, after: Seen | None, at: datetime, moment: Moment) -> None:
    work, settings = conversation.work_of(oath), moment.settings
    if after is Seen.ENDED and oath.status == Status.PENDING and oath.due_cause is not Cause.LIMIT_RESET:
        due = timing.Due(at, "due at once", Cause.WORK_ENDED)
        if may_wake := [each for each in work if not (each.ends_silently or each.is_job)]:
            due = timing.after_end(may_wake[0], at, settings)
        if any(each.polls for each in may_wake):
            due = replace(
                due, at=at + timedelta(seconds=min(POLLING_GRACE_SECONDS, settings.default_delay_seconds))
            )
        if all(each.note == each.ended_as for each in oath.watches):
            # The agent knows this and still waits. Telling it again at once would use up its wakes.
            again_at = oath.promised_at + timedelta(seconds=oath.gap_seconds)
            due = max(
                due,
                timing.Due(again_at, "nothing new, so due at its recheck", Cause.RECHECK),
                key=lambda each: each.at,
            )
        oaths.set_due(oath, due, at, "what it waits on has ended")
    elif after is Seen.UNSEEN and oath.due_cause is Cause.UNWATCHED and _follows_watches(oath):
        due = timing.first_due(oath.promise, work, oath.promised_at, settings)
        oath.due_at, oath.due_cause = max(due.at, at), due.cause


def _follows_watches(oath: Oath) -> bool:
    is_dead = oath.due_cause in (Cause.TURN_DIED, Cause.LIMIT_RESET)
    return oath.status in (Status.PENDING, Status.QUEUED) and not (oath.stated or is_dead)
