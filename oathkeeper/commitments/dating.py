"""When a conversation began, which "tomorrow" and "in two hours" count from."""

from datetime import datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

from oathkeeper.commitments.readers.headings import find_date
from oathkeeper.commitments.readers.stamps import Conventions
from oathkeeper.commitments.records import Source
from oathkeeper.commitments.transcript import Transcript

_MIDNIGHT = time()
_FIRST_WORDS_WITHIN = timedelta(hours=3)


class Start(NamedTuple):
    at: datetime
    assumed: bool = False
    note: str | None = None


def start_of(
    transcript: Transcript,
    path: Path | None,
    given: datetime | None,
    stored: Source | None,
    conventions: Conventions,
    now: datetime,
) -> Start:
    """`given` is the user's word, and `stored` the same conversation from an earlier import."""

    def aware(moment: datetime) -> datetime:
        return moment.replace(tzinfo=moment.tzinfo or conventions.zone)

    def assume(moment: datetime, why: str) -> Start:
        unclear = transcript.unclear_date
        lack = f"Its date {unclear} could have the day or the month first" if unclear else "It has no date"
        shown = f"{aware(moment).astimezone(conventions.zone):%Y-%m-%d %H:%M %Z}"
        return Start(
            aware(moment), True, f"{lack}, so {shown} is assumed ({why}); --started-at sets another."
        )

    own, clock = transcript.started_at and aware(transcript.started_at), transcript.time_of_day
    if own and transcript.exact:
        return Start(own, note="It records its own times, so --started-at is not used." if given else None)
    if given:
        return Start(_by_the_clock(aware(given), clock))
    # A start that was once given or assumed stays, or importing again would move every due time.
    if stored and not own:
        return assume(stored.started_at, "as at its first import")._replace(
            assumed=bool(stored.start_assumed)
        )
    if stored and not stored.start_assumed and stored.started_at != own:
        return Start(stored.started_at)
    named = _in_name(path, clock, conventions) if path else None
    if own:
        return _with_its_time(own, named and aware(named), clock)
    if named:
        return assume(_by_the_clock(named, clock), "from the file's name")
    if transcript.title_date:
        return assume(_by_the_clock(transcript.title_date, clock), "from its title")
    if not path:
        return assume(now, "when it arrived")
    changed = datetime.fromtimestamp(int(path.stat().st_mtime), conventions.zone)
    return assume(datetime.combine(changed, clock) if clock else changed, "when the file was last changed")


def _in_name(path: Path, clock: time | None, conventions: Conventions) -> datetime | None:
    """Zoom gives all saved captions and chats one name, in a folder that is named for the meeting."""
    names = [path.name, path.absolute().parent.name] if clock else [path.name]
    return next((found[0] for name in names if (found := find_date(name, conventions))), None)


def _with_its_time(heading: datetime, named: datetime | None, clock: time | None) -> Start:
    """Meet gives the day in the heading, and the time only in the file's name."""
    if heading.time() == _MIDNIGHT and named and named.time() != _MIDNIGHT:
        heading = named if abs(named.date() - heading.date()) <= timedelta(days=1) else heading
    start = _by_the_clock(heading, clock)
    if start.time() != _MIDNIGHT:
        return Start(start)
    note = (
        'It gives its day but not its time, so "in an hour" counts from midnight; --started-at sets the time.'
    )
    return Start(start, True, note)


def _by_the_clock(start: datetime, clock: time | None) -> datetime:
    """The time beside the first line, if the start has none or is not long before it."""
    if clock is None:
        return start
    first_words = datetime.combine(start, clock, start.tzinfo)
    fits = start.time() == _MIDNIGHT or timedelta() <= first_words - start < _FIRST_WORDS_WITHIN
    return first_words if fits else start
