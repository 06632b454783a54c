"""When an oath falls due, and when it expires."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from oathkeeper.config import Settings
from oathkeeper.model.records import Backing, Cause, FoundPromise, Oath, Trigger
from oathkeeper.model.text import one_line, span

NUDGE_SECONDS = 30
JOB_GRACE = timedelta(minutes=5)
POLLING_SECONDS = 600
"""The grace for a polling loop that prints nothing. In real transcripts, most that last so long never end."""
LONGEST_GAP = timedelta(hours=12)
"""Short enough that the last of six wakes, which asks for a plain status, comes before the oath expires."""
LIFETIME = timedelta(hours=72)
MAX_HELD = timedelta(days=30)


@dataclass(frozen=True)
class Due:
    at: datetime
    why: str
    cause: Cause = Cause.IDLE
    stated: bool = False


def local(settings: Settings, timezone: str | None) -> Settings:
    """The settings as they hold in a conversation that has its own time zone."""
    return settings.model_copy(update={"timezone": timezone}) if timezone else settings


def first_due(promise: FoundPromise, work: list[Backing], said_at: datetime, settings: Settings) -> Due:
    """Backing puts a wake off and never cancels it, because backing fails too."""
    unbacked = _unbacked(promise, said_at, settings)
    if unbacked.stated:
        job = next((each for each in work if each.is_job), None)
        return (
            _after_job(job, max(unbacked.at, job.fires_at or unbacked.at), stated=True) if job else unbacked
        )
    if not work:
        return unbacked
    backed = when_stalled(work, said_at, said_at, settings)
    return _later(backed, unbacked) if promise.expected_seconds else backed


def when_stalled(work: list[Backing], since: datetime | None, now: datetime, settings: Settings) -> Due:
    """When the last of the work will have been still for too long, counting from `since` at the earliest."""

    def stalled(each: Backing) -> Due:
        if each.fires_at:
            return _after_job(each, max(each.fires_at, since or each.fires_at))
        grace = settings.backed_grace_seconds
        if each.polls and not each.has_moved:
            grace = min(grace, POLLING_SECONDS)
        start = max(filter(None, (since, each.last_sign)), default=now)
        why = f"backed by {_name(each)}, so due only after {span(grace)} with no sign of progress"
        return Due(start + timedelta(seconds=grace), why, Cause.STALLED)

    # What has lain still since an earlier turn holds nothing up: it may be a loop that never ended.
    newest = max(work, key=lambda each: each.last_sign or now)
    live = (each for each in work if each.first_seen_at == newest.first_seen_at or each.has_moved)
    return max(map(stalled, live), key=lambda due: due.at)


def after_end(work: Backing, now: datetime, settings: Settings) -> Due:
    if work.ends_silently:
        return Due(now, f"due at once, since {_name(work)} wakes nobody", Cause.WORK_ENDED)
    return soon(now, Cause.WORK_ENDED, f"due unless {_name(work)} brings the agent back", settings)


def soon(now: datetime, cause: Cause, why: str, settings: Settings) -> Due:
    return Due(now + timedelta(seconds=min(NUDGE_SECONDS, settings.default_delay_seconds)), why, cause)


def recheck_due(
    oath: Oath, promise: FoundPromise | None, work: list[Backing], at: datetime, settings: Settings
) -> Due:
    """When to look again after a wake that brought no result."""
    # The short wait after an end or a death says nothing of how long the rest will take.
    was_short = (
        oath.due_cause in (Cause.WORK_ENDED, Cause.TURN_DIED, Cause.LIMIT_RESET) or not oath.gap_seconds
    )
    least = settings.default_delay_seconds * was_short
    doubled = _again_in(max(2 * oath.gap_seconds, least), at)
    if promise and promise.due_at:
        named = first_due(promise, work, at, settings)
        # The same estimate twice is no estimate, and following it would use up the wakes long before the end.
        is_no_nearer = (
            oath.estimate_seconds and (promise.due_at - at).total_seconds() > 0.75 * oath.estimate_seconds
        )
        if not is_no_nearer:
            return named
        first = next((step.at for step in oath.history if step.cause is Cause.SENT), at)
        pace = min((first - oath.created_at).total_seconds(), settings.default_delay_seconds)
        return _later(named, _later(doubled, _again_in(pace * 2 ** min(oath.spent, 32), at)))
    return _later(when_stalled(work, at, at, settings), doubled) if work else doubled


def _again_in(seconds: float, at: datetime) -> Due:
    gap = min(seconds, LONGEST_GAP.total_seconds())
    return Due(at + timedelta(seconds=gap), f"looking again in {span(gap)}", Cause.RECHECK)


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


def _unbacked(promise: FoundPromise, said_at: datetime, settings: Settings) -> Due:
    if promise.due_at:
        return Due(promise.due_at.astimezone(UTC), "due at the time it names", Cause.TIME, stated=True)
    if promise.trigger == Trigger.NOW:
        seconds, why = min(NUDGE_SECONDS, settings.default_delay_seconds), "the turn stopped short of it"
    elif promise.expected_seconds is not None:
        seconds, why = promise.expected_seconds, "the work should take that long"
    else:
        seconds, why = settings.default_delay_seconds, "it names no time"
    return Due(said_at + timedelta(seconds=seconds), f"due in {span(seconds)}, as {why}")


def _after_job(job: Backing, fires_at: datetime, *, stated: bool = False) -> Due:
    why = f"backed by the scheduled job {_name(job)}, so due 5 min after that should have fired"
    return Due(fires_at + JOB_GRACE, why, Cause.JOB_MISSED, stated)


def _name(work: Backing) -> str:
    return f"“{one_line(work.description or work.id, 60)}”"
