"""Google Meet's text and Markdown, and plain logs: `Name: text`, a line at a time."""

import re
from collections import defaultdict

from oathkeeper.commitments.readers.headings import find_date
from oathkeeper.commitments.readers.turns import CLOCK, cast, prefix, rejoin, seconds, spread
from oathkeeper.commitments.transcript import Line, Speaker, Transcript

_MARKDOWN = re.compile(r"^(?:#{1,6}|[-*•])\s+|\*\*| ?\{#[^{}]*\}$|\\(?=[^\w\s])")
_STAMP = re.compile(rf"[\[(]?({CLOCK})[\])]?")
_TIME = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d,?[ T])?{CLOCK}(?: ?[AP]M\b|Z|[+-]\d\d:\d\d)?"
_STAMP_FIRST = re.compile(rf"[\[(]?({_TIME})[\])]?\s+(?:[-–|]\s+)?(.*)", re.I)
_STAMP_SECOND = re.compile(rf"([^:\[(]{{1,80}}) [\[(]({_TIME})[\])](:.*)", re.I)
_FOOTER = re.compile(r"(?:Transcription|Meeting) ended after\b", re.I)
_MEET_TITLE = re.compile(r"(.{1,300}) [-–] Transcript", re.I)
_ROSTER = re.compile(r"(?:attendees|participants|invited)\b:?\s*(.*)", re.I)
_BESIDE_A_DATE = re.compile(
    r"\W*(?:(?:date|recorded|started)\W+)?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)?\W*", re.I
)


def read(rows: list[str]) -> Transcript:
    """Has no lines if nobody speaks in this layout."""
    rows = [_MARKDOWN.sub("", row) for row in rows]
    footer = next((index for index, row in enumerate(rows) if _FOOTER.match(row)), None)
    split = [_split(row) for row in rows[:footer]]
    speakers = cast(label for _, label, _ in split)
    title = _title_row(rows, [label if label in speakers and not stamp else "" for stamp, label, _ in split])
    lines: list[Line] = []
    stamps: list[str | None] = []
    header: list[str] = []
    wrapped: dict[int, list[str]] = defaultdict(list)
    block = None
    for number, (row, (stamp, label, said)) in enumerate(zip(rows, split, strict=False), 1):
        if alone := _STAMP.fullmatch(row):
            block = alone[1]
        elif label in speakers and number - 1 != title:
            lines.append(Line(speakers[label], said, number=number))
            stamps.append(stamp or block)
        elif row and lines:
            wrapped[len(lines) - 1].append(row)
        elif row:
            header.append(row)
    for index, more in wrapped.items():
        lines[index].text = " ".join([lines[index].text, *more]).lstrip()

    meet = footer is not None or block is not None or any(map(_MEET_TITLE.fullmatch, header))
    transcript = Transcript("meet" if meet else "log", lines)
    _read_header(transcript, header[:50])
    _set_times(transcript, stamps)
    spread(lines)
    transcript.lines = rejoin([line for line in lines if line.text], cues=meet)
    return transcript


def _split(row: str) -> tuple[str | None, str, str]:
    """A row's time, its would-be speaker and its words."""
    if first := _STAMP_FIRST.fullmatch(row):
        return first[1], *prefix(first[2])
    if second := _STAMP_SECOND.fullmatch(row):
        return second[2], *prefix(second[1] + second[3])
    return None, *prefix(row)


def _title_row(rows: list[str], labels: list[str]) -> int | None:
    """Where a title such as "Venue: next steps" stands, which only looks like a speaker's line."""
    spoken = [index for index, label in enumerate(labels) if label]
    if not spoken:
        return None
    first = spoken[0]
    alone = labels.count(labels[first]) == 1 and rows[first][-1] not in ".!?"
    set_apart = len(spoken) > 2 and not rows[first + 1] and rows[spoken[1] + 1]
    return first if _MEET_TITLE.fullmatch(rows[first]) or (alone and set_apart) else None


def _read_header(transcript: Transcript, header: list[str]) -> None:
    for row, following in zip(header, [*header[1:], ""], strict=False):
        title, dated = _MEET_TITLE.fullmatch(row), find_date(row[:300])
        # A date in any other heading may be that of the export.
        if dated and (title or _BESIDE_A_DATE.fullmatch(dated[1])):
            transcript.started_at = dated[0]
        if title:
            undated = find_date(title[1])
            transcript.title = re.sub(r"\(\W*\)", "", undated[1] if undated else title[1]).strip(" -–")
        if roster := _ROSTER.match(row):
            transcript.roster = [
                Speaker.called(each) for each in (roster[1] or following).split(",") if each.strip()
            ]


def _set_times(transcript: Transcript, stamps: list[str | None]) -> None:
    first = next(filter(None, stamps), None)
    if first is None:
        return
    if origin := find_date(first):
        transcript.started_at, transcript.exact = origin[0], True
        for line, stamp in zip(transcript.lines, stamps, strict=True):
            said = find_date(stamp or "")
            if said and bool(said[0].tzinfo) == bool(origin[0].tzinfo):
                line.start = (said[0] - origin[0]).total_seconds()
        return
    # A log that does not begin near 0:00 shows the time of day, and "10:02" is then hours and minutes.
    wall_clock = transcript.format == "log" and 0 < int(re.split(r"\D", first)[0]) < 24
    zero = (_offset(first, wall_clock) or 0) if wall_clock else 0
    for line, stamp in zip(transcript.lines, stamps, strict=True):
        if stamp and (offset := _offset(stamp, wall_clock)) is not None:
            line.start = (offset - zero) % 86400 if wall_clock else offset


def _offset(stamp: str, wall_clock: bool) -> float | None:
    if not wall_clock:
        return seconds(stamp) if re.fullmatch(CLOCK, stamp) else None
    found = find_date(f"2000-01-01 {stamp}")
    return found[0].hour * 3600 + found[0].minute * 60 + found[0].second if found else None
