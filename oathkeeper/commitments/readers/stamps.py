"""Dates and times as exports write them, in any locale.

The patterns here only find a stamp and take it apart. Its words are looked up once each, as a chat has tens
of thousands of stamps: months and zones in dateparser, and the parts of the day in Babel.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

from oathkeeper.commitments.transcript import BadTranscript
from oathkeeper.commitments.vocabulary import any_of

Order = Literal["dmy", "mdy", "ymd"]

_WORD = r"[^\s\d.,:/()\[\]_|–—-]"
_YEAR = r"(?:19|20)\d\d"
_UNIT = r" ?[^\W\d\x00-\x7f] ?"
_LINK = rf"(?:{_WORD}{{2}} )?"
_DATES = (
    r"\d{1,4}[-/._] ?\d\d?[-/._] ?\d{1,4}\.?",
    rf"{_YEAR}{_UNIT}\d\d?{_UNIT}\d\d? ?[^\W\d\x00-\x7f]",  # 2026年12月15日
    rf"(?<!{_WORD}){_WORD}{{3,12}}\.? \d\d?{_WORD}{{0,2}},? {_YEAR}",  # Dec. 15th, 2026
    rf"\d\d?(?:\.|{_WORD}{{0,2}})[ -]{_LINK}{_WORD}{{3,12}}\.?,?[ -]{_LINK}{_YEAR}",  # 15 de dez. de 2026
)
DATE = rf"(?<!\d)(?:{'|'.join(_DATES)})(?!\d)"
CLOCK = r"\d{1,3}:\d{1,2}(?::\d{1,2})?(?:[.,]\d{1,9})?"
TIME_OF_DAY = rf"(?:{CLOCK}|\d\d?(?:[._]| ?h ?)\d\d(?:[._]\d\d)?)(?!\d)"
AM_PM = r"(?i:[ap]\.? ?m\b\.?)"
OFFSET = r"(?: ?(?:GMT|UTC)(?:[+-]\d\d?(?:[:_]?\d\d)?)?|Z|[+-]\d\d(?::?\d\d)?| [+-]\d\d:?\d\d)(?![^\W_])"
ZONE = r" (?:[A-Z]{2,4}T|MSK)(?![^\W_])"
FILLER = rf"(?<![^\s\d,])(?i:{any_of('beside_a_clock')})(?!\w)"
STAMP = (
    rf"(?:(?:{_WORD}{{2,12}}\.?,? )??{DATE}(?:T|,? +(?:{FILLER} |- )?)(?:{TIME_OF_DAY})|{CLOCK})"
    rf"(?: ?{AM_PM})?(?:{OFFSET})?"
)
"""One that needs nothing around it to show where it ends."""

_DATE = re.compile(DATE)
_TIME = re.compile(
    rf"(?P<before>\D*)(?P<clock>{TIME_OF_DAY})(?P<after>\D*?)(?P<zone>{OFFSET}|{ZONE})?[,\s]*", re.S
)
_FILLER = re.compile(rf"{FILLER}|^T$|[,،_-]")
_AM_PM = re.compile(AM_PM)


@dataclass(frozen=True)
class Conventions:
    """The user's, for what a file leaves open."""

    zone: tzinfo = UTC
    order: Order | None = None


class Stamp(NamedTuple):
    day: str
    clock: str
    period: str = ""
    """The part of the day: "PM", "abends"."""
    zone: str = ""

    @classmethod
    def of(cls, text: str) -> "Stamp | None":
        day = _DATE.search(text)
        # The time follows its date, but for a chat that was copied from a browser.
        rest = text[day.end() :] or text[: day.start()] if day else text
        if not (found := _TIME.fullmatch(rest)):
            return None
        before, after = (_FILLER.sub("", found[side]).strip() for side in ("before", "after"))
        return cls(day[0] if day else "", found["clock"], after or before, (found["zone"] or "").strip())


def seconds(clock: str) -> float:
    """A time into a recording: the last number is seconds."""
    total = 0.0
    for part in clock.replace(",", ".").split(":"):
        total = total * 60 + float(part)
    return total


def time_of_day(stamp: Stamp) -> time:
    """The first number is hours. Raises `ValueError`."""
    hour, minute, second = [*map(int, re.findall(r"\d+", stamp.clock)), 0][:3]
    if stamp.period and hour <= 12:
        hour = _hour_in(stamp.period, hour % 12)
    return time(hour, minute, second)


@cache
def _hour_in(period: str, hour: int) -> int:
    if _AM_PM.fullmatch(period):
        return hour + 12 * (period[0] in "pP")
    if not (meant := _parts_of_the_day().get(_bare(period))):
        raise ValueError(period)

    def misfit(candidate: int) -> tuple[int, int]:
        return -meant.count(candidate), min(abs((candidate - each + 12) % 24 - 12) for each in meant)

    return min(hour, hour + 12, key=misfit)


@cache
def _parts_of_the_day() -> dict[str, list[int]]:
    """For each word, the hours that the world's languages mean by it. This takes a second."""
    from babel import Locale, dates, localedata

    hours: dict[str, list[int]] = defaultdict(list)
    for name in localedata.locale_identifiers():
        # Countries repeat their language's words, and the least used languages reuse those of others.
        if not re.search(r"_[A-Z\d]{2}", name) and (locale := Locale.parse(name)).day_period_rules:
            widths = [dict(each) for each in locale.day_periods["format"].values()]
            for hour in range(24):
                kinds = "am" if hour < 12 else "pm", dates.get_period_id(time(hour, 30), locale=locale)
                for word in {_bare(names[kind]) for names in widths for kind in kinds if kind in names}:
                    hours[word].append(hour)
    return hours


def _bare(word: str) -> str:
    return re.sub(r"[\s.]", "", _FILLER.sub("", word).casefold())


def moment(day: date, stamp: Stamp, zone: tzinfo) -> datetime:
    """Naive if the stamp names no zone. `zone` is the user's. Raises `ValueError`."""
    naive = datetime.combine(day, time_of_day(stamp))
    if not stamp.zone:
        return naive
    # IST is India's, Ireland's and Israel's, and most likely the user's own.
    own = naive.replace(tzinfo=zone)
    return own if own.tzname() == stamp.zone else naive.replace(tzinfo=_zone(stamp.zone))


@cache
def _zone(name: str) -> tzinfo:
    if offset := re.fullmatch(r"(?:GMT|UTC|Z)?(?:([+-])(\d\d??)[:_]?(\d\d)?)?", name):
        size = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    found = _parsed(f"2000-01-15 12:00 {name}", ["en"])
    if not found or (ahead := found.utcoffset()) is None:
        raise ValueError(name)
    return timezone(ahead, name)


@cache
def _month(word: str) -> int:
    found = _parsed(f"15 {word} 2000", None)
    return found.month if found and found.day == 15 else 0


def _parsed(text: str, languages: list[str] | None) -> datetime | None:
    import dateparser  # A quarter of a second to load.

    found: datetime | None = dateparser.parse(
        text, languages=languages, settings={"PARSERS": ["absolute-time"], "STRICT_PARSING": True}
    )
    return found


def readings(written: Collection[str], preferred: Order | None) -> list[list[date]]:
    """Each way to read all of a file's dates, given in the file's order, as days. One, if that is clear."""
    found: dict[Order, list[date]] = {}
    for order in ("dmy", "mdy", "ymd"):
        with suppress(ValueError):
            found[order] = [_day(each, order) for each in written]
    if preferred in found:
        return [found[preferred]]
    setbacks = {order: sum(one > other for one, other in pairwise(days)) for order, days in found.items()}
    found = {order: days for order, days in found.items() if setbacks[order] == min(setbacks.values())}
    spans = {order: max(days) - min(days) for order, days in found.items()}
    # Most dates can be read with a short year first, and few are meant so: only if the others leap by years.
    if "ymd" in found and min(spans, key=lambda order: spans[order]) == "ymd":
        return [found["ymd"]]
    return [list(days) for days in dict.fromkeys(tuple(found[each]) for each in found if each != "ymd")]


def _day(written: str, order: Order) -> date:
    numbers = re.findall(r"\d+", written)
    if len(numbers) == 2:
        word = max(re.findall(f"{_WORD}+", written), key=len)
        parts = {"d": int(numbers[0]), "m": _month(word), "y": int(numbers[1])}
    else:
        fields = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
        parts = {field: int(number) for field, number in fields.items()}
        if len(fields["y"]) == 2 and parts["y"] < 60:
            parts["y"] += 2000
    if not 1970 <= parts["y"] <= 2200:
        raise ValueError(written)
    return date(parts["y"], parts["m"], parts["d"])


def moments(stamps: dict[int, Stamp], conventions: Conventions) -> dict[int, datetime]:
    """The dated stamps of a file, by their line. Raises `BadTranscript` rather than guess."""
    lines: dict[str, int] = {}
    for line, stamp in stamps.items():
        lines.setdefault(stamp.day, line)
    ways = readings(lines, conventions.order)
    if not ways:
        bad = next((each for each in lines if not readings([each], None)), None)
        if bad:
            raise BadTranscript(f"{bad} is no date of the Gregorian calendar from 1970 on.", lines[bad])
        raise BadTranscript("some of its dates have the day first and some the month; split it there.")
    if len(ways) > 1:
        written, one, other = next(each for each in zip(lines, *ways, strict=True) if each[1] != each[2])
        raise BadTranscript(
            f"{written} could be {one.day} {one:%B} or {other.day} {other:%B}; "
            "pass --date-order dmy or --date-order mdy.",
            lines[written],
        )
    days, found = dict(zip(lines, ways[0], strict=True)), {}
    # Beside a 24-hour clock, a word only means "o'clock".
    twelve_hours = all(int(re.split(r"\D", each.clock)[0]) <= 12 for each in stamps.values())
    for line, stamp in stamps.items():
        try:
            plain = stamp if twelve_hours or _AM_PM.fullmatch(stamp.period) else stamp._replace(period="")
            found[line] = moment(days[stamp.day], plain, conventions.zone)
        except ValueError:
            shown = " ".join(filter(None, stamp[1:]))
            raise BadTranscript(
                f'the time "{shown}" is not understood; export it with a 24-hour clock.', line
            ) from None
    return found
