"""Puts a `When` on the calendar. Every convention, such as the hour that "evening" means, is here."""

from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

from oathkeeper.lang.due.when import DAY, HOUR, Edge, Length, Part, When

FRIDAY, SATURDAY, SUNDAY = 4, 5, 6
START_OF_WORK, END_OF_WORK = 9, 17
# A date with no year that has only just passed is a memory, not a plan for next year.
FURTHEST_UNDATED = timedelta(days=300)
LONGEST_DELAY = 10 * 366 * DAY

# The hour meant early in, plainly by, and late in each part of the day; then the hour at which it is over.
_PARTS: dict[Part, tuple[float, float, float, float]] = {
    "small hours": (1, 3, 5, 6),
    "morning": (8, 9, 11, 12),
    "midday": (11.5, 12, 13, 14),
    "afternoon": (13, 15, 16, 18),
    "evening": (17, 18, 20, 24),
    "night": (20, 21, 23, 24),
}
_HOUR_AT: dict[Edge | None, int] = {"early": 8, "mid": 12, "late": END_OF_WORK, "end": END_OF_WORK}
_WEEKDAY_AT: dict[Edge | None, int] = {None: 0, "early": 0, "mid": 2, "late": 3, "end": FRIDAY}
_SHARE_AT: dict[Edge | None, float] = {None: 0, "early": 0, "mid": 0.47, "late": 0.8, "end": 1}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_DAY_KEYS = frozenset({"delay", "days", "period", "month", "monthday", "weekday"})
_TIME_KEYS = frozenset({"clock", "part"})


def resolve(when: When, now: datetime) -> datetime | None:
    """The first moment after `now` that fits, in the zone of `now`. None if there is none."""
    try:
        return next((_exact(each, now) for each in _moments(when, now) if _is_after(each, now)), None)
    except (ValueError, OverflowError):  # 30 February, or a year that no calendar has
        return None


def _is_after(moment: datetime, other: datetime) -> bool:
    # Within one zone, `>` compares wall clocks, which is wrong in the hour that repeats.
    return moment.astimezone(UTC) > other.astimezone(UTC)


def _exact(moment: datetime, now: datetime) -> datetime:
    """By way of UTC, which turns a wall time that daylight saving skips into a real one."""
    return moment.astimezone(UTC).astimezone(now.tzinfo)


def _moments(when: When, now: datetime) -> Iterator[datetime]:
    if "shift" in when:
        anchor = when.copy()
        shift = anchor.pop("shift")
        is_today = anchor == {"days": 0}
        yield from (_add(each, shift) for each in ([now] if is_today else _upcoming(anchor, now)))
    elif "delay" in when and (when["delay"].seconds or not when.keys() & {"weekday", *_TIME_KEYS}):
        yield _add(now, when["delay"])
    elif when.get("period") == ("hour", 0):
        yield _add(now.replace(minute=0, second=0, microsecond=0), Length(seconds=HOUR))
    elif "same_time" in when:
        day = now.date() + timedelta(weeks=1) if when.get("period") == ("week", 1) else _days(when, now)[0]
        yield datetime.combine(_in_week_of(day, when.get("weekday", day.weekday())), now.timetz())
    else:
        yield from _on_the_calendar(when, now)


def _upcoming(when: When, now: datetime) -> list[datetime]:
    return [moment] if (moment := resolve(when, now)) else []


def _on_the_calendar(when: When, now: datetime) -> Iterator[datetime]:
    zone = now.tzinfo if when.get("zone_name") == now.tzname() else when.get("zone", now.tzinfo)
    names_day = bool(when.keys() & _DAY_KEYS)
    # "Tomorrow" is the user's tomorrow, but a clock time alone is the next one in its own zone.
    for day in _days(when, now if names_day else now.astimezone(zone)):
        midnight = datetime.combine(day, time(), zone)
        for seconds in _times(when, small_hours=not names_day and day == now.date() and now.hour < 6):
            moment = midnight + timedelta(seconds=seconds)
            yield from (moment, moment.replace(fold=1))
        if "clock" not in when and (names_day or when.get("edge") == "end"):
            # The usual hour has passed, but the day or its part has not.
            over = midnight + timedelta(hours=_PARTS[when["part"]][-1] if "part" in when else 24, seconds=-1)
            yield over if when.get("edge") == "end" else min(over, _add(now, Length(seconds=HOUR)))


def _add(moment: datetime, length: Length) -> datetime:
    if abs(length.nominal_seconds) > LONGEST_DELAY:
        raise OverflowError
    months, days = int(length.months), length.days + length.months % 1 * 30
    if months or days or length.workdays:  # Arithmetic forgets which of a repeated hour it was.
        first = _month_start(moment.date(), months)
        day = first.replace(day=min(moment.day, _last_day(first).day)) + timedelta(days=days // 1)
        for _ in range(round(abs(length.workdays))):
            day = _next_workday(day, 1 if length.workdays > 0 else -1)
        moment = datetime.combine(day, moment.timetz())
    elapsed = timedelta(seconds=length.seconds + days % 1 * DAY)
    return (moment.astimezone(UTC) + elapsed).astimezone(moment.tzinfo)


def _next_workday(day: date, step: int) -> date:
    day += timedelta(days=step)
    return day if day.weekday() < SATURDAY else _next_workday(day, step)


def _month_start(day: date, ahead: int = 0) -> date:
    years, month = divmod(day.month - 1 + ahead, 12)
    return date(day.year + years, month + 1, 1)


def _last_day(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def _in_week_of(day: date, weekday: int) -> date:
    return day + timedelta(days=weekday - day.weekday())


def _days(when: When, now: datetime) -> list[date]:
    """The days that may be meant, the likeliest first."""
    today = now.date()
    unit, ahead = when.get("period", (None, 0))
    if "monthday" in when:
        dates = _dates(when, today)
        return [day for each in dates for day in _week(when, each, today)] if unit == "week" else dates
    if "delay" in when:
        day = _add(now, when["delay"]).date()
        return [_in_week_of(day, when.get("weekday", day.weekday()))]
    if "days" in when:
        return [today + timedelta(days=when["days"])]
    if unit == "week":
        return _week(when, today + timedelta(weeks=ahead), today)
    if unit == "weekend":
        weekend = [_in_week_of(today + timedelta(weeks=ahead), day) for day in (SATURDAY, SUNDAY)]
        return weekend[1:] if when.get("edge") in ("late", "end") else weekend
    if unit or "month" in when:
        return _months(when, today)
    if "weekday" in when:
        day = today + timedelta(days=(when["weekday"] - today.weekday()) % 7)
        may_be_today = when.keys() & {"may_be_today", "by", "edge", *_TIME_KEYS}
        return [day, day + timedelta(weeks=1)][day == today and not may_be_today :]
    return [today, today + timedelta(days=1)]


def _dates(when: When, today: date) -> list[date]:
    if "month" in when:
        pairs = [(when["month"], when["monthday"]), (when["monthday"], when["month"])]
        years = [when["year"]] if "year" in when else [today.year, today.year + 1]
        triples = [(year, *pair) for year in years for pair in pairs[: 1 + when.get("either_order", False)]]
    else:
        unit, ahead = when.get("period", (None, 0))
        starts = [_month_start(today, each) for each in ([ahead] if unit == "month" else range(3))]
        triples = [(start.year, start.month, when["monthday"]) for start in starts]
    dates = sorted(date(y, m, d) for y, m, d in triples if 1 <= m <= 12 and 1 <= d <= monthrange(y, m)[1])
    dates = [day for day in dates if "year" in when or day - today <= FURTHEST_UNDATED]
    return sorted(dates, key=lambda day: day.weekday() != when.get("weekday"))


def _edge(when: When, *, begun: bool) -> Edge | None:
    return when.get("edge", "end" if begun or "by" in when else None)


def _week(when: When, day: date, today: date) -> list[date]:
    if "weekday" in when:
        return [_in_week_of(day, when["weekday"])]
    meant = _in_week_of(day, _WEEKDAY_AT[_edge(when, begun=_in_week_of(day, 0) <= today)])
    return [meant, _in_week_of(day, FRIDAY), _in_week_of(day, SUNDAY)]


def _months(when: When, today: date) -> list[date]:
    if "month" in when:
        size = 1
        first = date(when.get("year", today.year + (when["month"] < today.month)), when["month"], 1)
        if "year" not in when and first - today > FURTHEST_UNDATED:
            return []
    else:
        unit, ahead = when["period"]
        size = _MONTHS_IN[unit]
        first = _month_start(today, ahead * size - (today.month - 1) % size)
    last = _last_day(_month_start(first, size - 1))
    if "weekday" in when:
        days = (first + timedelta(days=each) for each in range((last - first).days + 1))
        matching = [day for day in days if day.weekday() == when["weekday"]]
        nth = when.get("nth", 0)
        return matching[-1:] if nth < 0 else matching[nth - 1 : nth] if nth else matching
    return [first + (last - first) * _SHARE_AT[_edge(when, begun=first <= today)], last]


def _times(when: When, *, small_hours: bool) -> list[float]:
    """The seconds after midnight that may be meant, the likeliest first."""
    if "clock" in when:
        return _clock_times(when, small_hours=small_hours)
    is_period = "period" in when or ("month" in when and "monthday" not in when)
    edge = when.get("edge")
    if "part" in when:
        early, usual, late, _ = _PARTS[when["part"]]
        edge = None if is_period and "weekday" not in when else edge
        return [HOUR * (early if edge == "early" else late if edge in ("late", "end") else usual)]
    is_current = when.get("days") == 0 or (
        "period" in when and not when["period"][1] and "weekday" not in when
    )
    is_limit = "by" in when or (is_current and when.get("period") != ("weekend", 0))
    return [HOUR * _HOUR_AT.get(edge, END_OF_WORK if is_limit else START_OF_WORK)]


def _clock_times(when: When, *, small_hours: bool) -> list[float]:
    seconds, part, either_half = when["clock"], when.get("part"), when.get("either_half")
    am = seconds % (12 * HOUR)
    pm = am + 12 * HOUR
    if part in ("evening", "night") and am < 5 * HOUR and (either_half or seconds == am):
        return [am + DAY]  # "Tonight at 1" is on tomorrow's date.
    if not either_half:
        is_late = when.get("yields_to_part") and part in ("afternoon", "evening", "night")
        return [pm if is_late else seconds]
    if part == "midday":
        return [am if am >= 10 * HOUR else pm]
    if part:
        return [am if part == "small hours" else seconds if part == "morning" else pm]
    # Nobody who says "at 3" by day means three in the morning.
    return [am, pm] if am >= 7 * HOUR or small_hours else [pm]
