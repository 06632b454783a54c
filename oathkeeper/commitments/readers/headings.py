"""The dates that headings and file names give. A date such as 03/04/2026 is never guessed at."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"\b(?P<month>{'|'.join(_MONTHS)})(?:t|uary|ruary|ch|il|e|y|ust|tember|ober|ember)?\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19[7-9]|20\d)\d)"
_TIME = (
    r"(?!\d)(?:(?:T|,? (?:at |- )?|_)(?P<hour>\d\d?)[:._](?P<minute>\d\d)(?:[:._](?P<second>\d\d)(?:\.\d+)?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?(?P<utc>Z\b|GMT|UTC)?(?:(?<![\d] )(?P<sign>[+-])(?P<hours>\d\d?)(?:[:_]?(?P<minutes>\d\d))?)?)?)?"
)
_DATES = [
    re.compile(pattern + _TIME, re.I)
    for pattern in (
        rf"(?<!\d){_YEAR}[-/._](?P<month>\d\d?)[-/._]{_DAY}",
        rf"{_MONTH} {_DAY},? {_YEAR}",
        rf"\b{_DAY} {_MONTH},? {_YEAR}",
    )
]
_ZOOM_FILE = re.compile(r"GMT(20\d{6}-\d{6})")


def find_date(text: str) -> tuple[datetime, str] | None:
    """The first date in a text, naive unless it has an offset, and the text without it."""
    for found in filter(None, (pattern.search(text) for pattern in _DATES)):
        with suppress(ValueError):
            return _time(found), text[: found.start()] + text[found.end() :]
    return None


def date_in_file_name(name: str) -> datetime | None:
    if zoom := _ZOOM_FILE.match(name):
        with suppress(ValueError):
            return datetime.strptime(zoom[1] + "Z", "%Y%m%d-%H%M%S%z")
    found = find_date(name)
    return found[0] if found else None


def _time(found: re.Match[str]) -> datetime:
    def number(group: str) -> int:
        return int(found[group] or 0)

    month = number("month") if found["month"].isdigit() else _MONTHS.index(found["month"].lower()) + 1
    hour = number("hour")
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].lower() == "p" else 0)
    offset = timedelta(hours=number("hours"), minutes=number("minutes")) * (-1 if found["sign"] == "-" else 1)
    zone = timezone(offset) if found["utc"] or found["sign"] else None
    return datetime(
        number("year"), month, number("day"), hour, number("minute"), number("second"), tzinfo=zone
    )
