"""When an oath falls due, and when it expires."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from oathkeeper.config import Settings
from oathkeeper.model.records import Backing, Oath, Promise, Trigger
from oathkeeper.model.text import one_line, span

NUDGE_SECONDS = 30
JOB_GRACE = timedelta(minutes=5)
LONGEST_GAP = timedelta(hours=12)
"""Short enough that the last of six wakes, which asks for a plain status, comes before the oath expires."""
LIFETIME = timedelta(hours=72)
MAX_HELD = timedelta(days=30)


@dataclass(frozen=True)
class Due:
    at: datetime
    why: str
    stated: bool = False


def first_due(promise: Promise, backing: Backing | None, said_at: datetime, settings: Settings) -> Due:
    unbacked = _unbacked(promise, said_at, settings)
    backed = defer(unbacked, backing, said_at, settings)
    return _later(backed, unbacked) if promise.expected_seconds else backed


def recheck_due(oath: Oath, promise: Promise | None, at: datetime, settings: Settings) -> Due:
    """When to look again after a wake that brought no result."""
    if promise and promise.due_at:
        return first_due(promise, oath.backing, at, settings)
    gap = min(2 * oath.gap_seconds, LONGEST_GAP.total_seconds())
    doubled = Due(at + timedelta(seconds=gap), f"looking again in {span(gap)}")
    return _later(defer(doubled, oath.backing, at, settings), doubled) if promise else doubled


def defer(due: Due, backing: Backing | None, said_at: datetime, settings: Settings) -> Due:
    """Backing puts a wake off and never cancels it, because backing fails too."""
    if backing is None:
        return due
    name = f"“{one_line(backing.description or backing.id, 60)}”"
    job = f"backed by the scheduled job {name}, so due 5 min after that should have fired"
    if due.stated:
        if not covers(backing, due.at, said_at):
            return due
        return Due(max(due.at, backing.fires_at or due.at) + JOB_GRACE, job, stated=True)
    if backing.fires_at:
        return Due(max(backing.fires_at, said_at) + JOB_GRACE, job)
    grace = settings.backed_grace_seconds
    at = said_at + timedelta(seconds=grace)
    return Due(at, f"backed by {name}, so due only if no turn comes in {span(grace)}")


def quiet_until(now: datetime, settings: Settings) -> datetime | None:
    """The end of the quiet hours, if `now` is inside them."""
    hours = settings.quiet_hours
    if hours is None:
        return None
    local = now.astimezone(settings.zone)
    time = local.time()
    overnight = hours.start > hours.end
    if not (time >= hours.start or time < hours.end if overnight else hours.start <= time < hours.end):
        return None
    day = local.date() + timedelta(days=time >= hours.end)
    # The hour that is repeated when the clocks go back holds the end twice.
    ends = (datetime.combine(day, hours.end, local.tzinfo).replace(fold=fold) for fold in (0, 1))
    return next((end.astimezone(UTC) for end in ends if end.astimezone(UTC) > now), None)


def expires_at(oath: Oath) -> datetime:
    held = min(timedelta(seconds=oath.held_seconds), MAX_HELD)
    return (oath.owed_since or oath.created_at) + LIFETIME + held


def _later(one: Due, other: Due) -> Due:
    return max(one, other, key=lambda due: due.at)


def _unbacked(promise: Promise, said_at: datetime, settings: Settings) -> Due:
    if promise.due_at:
        return Due(promise.due_at.astimezone(UTC), "due at the time it names", stated=True)
    if promise.trigger == Trigger.NOW:
        seconds, why = min(NUDGE_SECONDS, settings.default_delay_seconds), "the turn stopped short of it"
    elif promise.expected_seconds is not None:
        seconds, why = promise.expected_seconds, "the work should take that long"
    else:
        seconds, why = settings.default_delay_seconds, "it names no time"
    return Due(said_at + timedelta(seconds=seconds), f"due in {span(seconds)}, as {why}")


def covers(backing: Backing, stated: datetime, said_at: datetime) -> bool:
    if backing.fires_at is None:
        return backing.untimed_job
    # Agents round: "in about an hour" for a job that fires in 55 minutes.
    return abs(backing.fires_at - stated) <= max(timedelta(seconds=90), (stated - said_at) / 10)
