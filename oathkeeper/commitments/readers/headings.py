"""What the rows above the first speaker, and a file's name, tell: the title, the date and who was there."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

from oathkeeper.commitments.readers import stamps
from oathkeeper.commitments.readers.sections import TRANSCRIPT_HEADING
from oathkeeper.commitments.readers.stamps import (
    AM_PM,
    DATE,
    FILLER,
    OFFSET,
    TIME_OF_DAY,
    ZONE,
    Conventions,
    Stamp,
)
from oathkeeper.commitments.transcript import Speaker, Transcript
from oathkeeper.commitments.vocabulary import any_of

_MOST_ROWS = 50
_DATED = re.compile(
    rf"(?P<day>{DATE})(?:(?:T|_|,? +)(?:(?:{FILLER}|[-–·|]),? )*(?:[^\W\x00-\u024f]{{1,3}} ?)?{TIME_OF_DAY}"
    rf"(?: ?{AM_PM})?(?:{OFFSET}|{ZONE})?)?"
)
# As Zoom and Teams name a recording.
_COMPACT = re.compile(r"(GMT)?(?<!\d)(20\d\d)(\d\d)(\d\d)(?:[-_T](\d\d)(\d\d)(\d\d)(UTC|Z)?)?(?!\d)")
_BESIDE_A_DATE = re.compile(rf"(?:[\W\d]|{any_of('beside_a_date')}|{FILLER}|{AM_PM})*+", re.I)
_OTHER_DATE = re.compile(rf"\b{any_of('other_date')}\b", re.I)
_ROSTER = re.compile(rf"{any_of('roster')}\b:?\s*(.*)", re.I)


def find_date(text: str, conventions: Conventions) -> tuple[datetime, str] | None:
    """The first clear date in a text, and the text without it. It is at midnight if it gives no time."""
    text = unicodedata.normalize("NFKC", text[:300])
    if compact := _COMPACT.search(text):
        with suppress(ValueError):
            year, month, day, hour, minute, second = (int(each or 0) for each in compact.groups()[1:7])
            zone = UTC if compact[1] or compact[8] else None
            return datetime(year, month, day, hour, minute, second, tzinfo=zone), text.replace(compact[0], "")
    for found in _DATED.finditer(text):
        ways = stamps.readings([found["day"]], conventions.order)
        if len(ways) == 1:
            moment = datetime.combine(ways[0][0], time())
            with suppress(ValueError):
                if stamp := Stamp.of(found[0]):
                    moment = stamps.moment(moment, stamp, conventions.zone)
            return moment, text.replace(found[0], "")
    return None


def read_header(transcript: Transcript, rows: list[str], conventions: Conventions) -> None:
    header = [row for row in rows if row][:_MOST_ROWS]
    called = [
        re.escape(found[1]) for found in map(TRANSCRIPT_HEADING.fullmatch, header) if found and found[1]
    ]
    titled = re.compile(rf"(.{{1,300}}) [-–] (?:{'|'.join([any_of('transcript'), *called])})", re.I)
    for row, following in zip(header, [*header[1:], ""], strict=False):
        title, dated = titled.fullmatch(row), find_date(row, conventions)
        if title:
            undated = find_date(title[1], conventions)
            transcript.title = re.sub(r"\(\W*\)", "", undated[1] if undated else title[1]).strip(" -–")
        if dated and (title or _BESIDE_A_DATE.fullmatch(dated[1])):
            transcript.started_at = _as_teams_means_it(dated[0], transcript.title_date)
        elif dated and not _OTHER_DATE.search(dated[1]):
            transcript.title_date = transcript.title_date or dated[0]
        elif (unclear := re.search(DATE, row[:300])) and stamps.readings([unclear[0]], conventions.order)[1:]:
            transcript.unclear_date = unclear[0]
        if roster := _ROSTER.match(row):
            people = (roster[1] or following).split(",")
            transcript.roster = [Speaker.called(each) for each in people if each.strip()]


def _as_teams_means_it(heading: datetime, in_title: datetime | None) -> datetime:
    """Teams puts the organiser's time in the title and UTC below it, and names neither zone."""
    if heading.tzinfo or not in_title or time() in (heading.time(), in_title.time()):
        return heading
    apart = abs(heading - in_title.replace(tzinfo=None))
    in_utc = in_title.tzinfo is UTC or timedelta(minutes=25) < apart < timedelta(hours=15)
    return heading.replace(tzinfo=UTC) if in_utc else heading
