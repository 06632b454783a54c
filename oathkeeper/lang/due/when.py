"""What a time phrase says, in no language and before it meets a calendar."""

from datetime import tzinfo
from typing import Literal, NamedTuple, TypedDict

MINUTE = 60
HOUR = 3600
DAY = 24 * HOUR


class Length(NamedTuple):
    """Seconds are elapsed time. The rest count on the calendar, so a day may have 23 hours."""

    seconds: float = 0
    days: float = 0
    workdays: float = 0
    months: float = 0

    def times(self, factor: float) -> "Length":
        return Length(*(part * factor for part in self))

    def plus(self, other: "Length") -> "Length":
        return Length(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    @property
    def nominal_seconds(self) -> float:
        return self.seconds + (self.days + self.workdays + 30 * self.months) * DAY


Period = Literal["hour", "week", "weekend", "month", "quarter", "year"]
Edge = Literal["early", "mid", "late", "end"]
Part = Literal["small hours", "morning", "midday", "afternoon", "evening", "night"]


class When(TypedDict, total=False):
    """Each piece of a phrase fills a few keys: "Friday", "at 3" and "PT" make one `When`."""

    delay: Length
    """From now."""
    shift: Length
    """From the time that the other keys name: "two days after" Friday."""
    days: int
    """From today."""
    period: tuple[Period, int]
    """The unit, and how many of them ahead: next week is ("week", 1)."""
    edge: Edge
    year: int
    month: int
    monthday: int
    either_order: bool
    """The month and the day may be the other way round, as in 4/5."""
    weekday: int
    """Monday is 0."""
    nth: int
    """Which such weekday of the month; -1 is the last."""
    may_be_today: bool
    """Said on a Friday, "this Friday" is today and "Friday" is a week away."""
    part: Part
    clock: int
    """Seconds after midnight."""
    either_half: bool
    """Nothing in the clock time itself says whether it is before or after noon."""
    yields_to_part: bool
    """A time on the 24-hour clock that "in the evening" still moves past noon."""
    same_time: bool
    """At the clock time of speaking: "this time tomorrow"."""
    zone: tzinfo
    zone_name: str
    """The abbreviation as written. If it is that of the user's own zone, it means that zone."""
    by: bool
    """A limit, so a day or a week stands for its end."""
    past: bool


def clock(hour: int, minute: int = 0, second: int = 0, *, either_half: bool) -> When | None:
    if hour > 24 or minute > 59 or second > 59:
        return None
    return {"clock": hour * HOUR + minute * MINUTE + second, "either_half": either_half and 1 <= hour <= 12}


def merged(first: When, second: When) -> When | None:
    """Both as one, or None if they say different things about the same key."""
    both = first | second
    return both if both == second | first else None
