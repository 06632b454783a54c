"""Times as people read and type them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from oathkeeper.model.errors import OathkeeperError
from oathkeeper.model.text import one_line, span

FARTHEST = timedelta(days=366)
USUAL_SNOOZE = "in 1 hour"


def relative(time: str | datetime, now: datetime | None = None) -> str:
    """ "in 5 min", or "2 h ago"."""
    moment = datetime.fromisoformat(time) if isinstance(time, str) else time
    seconds = moment.timestamp() - (now or datetime.now(UTC)).timestamp()
    return f"in {span(seconds)}" if seconds > 0 else f"{span(-seconds)} ago"


def countdown(seconds: float) -> str:
    """ "9s", "4m 05s", "2h 04m" or "3 days"."""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return span(seconds)
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def local(time: datetime, zone: tzinfo | None, now: datetime, *, seconds: bool = False) -> str:
    """The clock time, with the day unless that is today. No zone means the machine's."""
    time, now = time.astimezone(zone), now.astimezone(zone)
    clock = f"{time:%H:%M:%S}" if seconds else f"{time:%H:%M}"
    if time.date() == now.date():
        return clock
    if abs((time.date() - now.date()).days) <= 3:
        return f"{time:%a} {clock}"
    return f"{time:%a} {time.day} {time:%b}{f' {time.year}' * (time.year != now.year)} {clock}"


def local_and_relative(time: datetime, zone: tzinfo | None, now: datetime) -> str:
    return f"{local(time, zone, now)} ({relative(time, now)})"


def read_time(words: str, now: datetime) -> datetime:
    """What a person means by "in 2 hours", "45m", "tomorrow at 9" or an ISO time, in `now`'s zone."""
    words = words.strip()
    time = _exact(words, now) or _spoken(words, now)
    if time is None:
        raise OathkeeperError(
            f'"{one_line(words, 60)}" is not a time to come; try "in 2 hours", "16:30" or "tomorrow at 9".'
        )
    if time - now > FARTHEST:
        raise OathkeeperError("That is more than a year away; give an earlier time, or cancel the oath.")
    return time


def _exact(words: str, now: datetime) -> datetime | None:
    if re.match(r"\d{4}-\d\d-\d\d[T ]\d", words, re.IGNORECASE):
        with suppress(ValueError):
            time = datetime.fromisoformat(words.upper())
            return time if time.tzinfo else time.replace(tzinfo=now.tzinfo)
    return None


def _spoken(words: str, now: datetime) -> datetime | None:
    from oathkeeper.lang.due import find_due

    phrase = re.sub(r"(?i)^(?:for|until|till)\s+", "", words)
    if re.fullmatch(r"[\d.,\s]*|-.*", phrase):  # "10" may be minutes or o'clock.
        return None
    # The grammar reads sentences, where a time needs a word such as "in" before it.
    return next(filter(None, (find_due(cue + phrase, now) for cue in ("", "in ", "at ", "on "))), None)
