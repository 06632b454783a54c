"""A heading with a name, a time or both, and the words below it: Otter, Teams, and Zoom's saved captions."""

import re
from itertools import pairwise
from typing import NamedTuple

from oathkeeper.commitments.readers.headings import read_header
from oathkeeper.commitments.readers.speakers import NOBODY, cast, prefix
from oathkeeper.commitments.readers.stamps import CLOCK, DATE, STAMP, Conventions, Stamp
from oathkeeper.commitments.readers.turns import rejoin, set_times, spread
from oathkeeper.commitments.transcript import Line, Speaker, Transcript
from oathkeeper.commitments.vocabulary import any_of

_NAME = r"(?P<name>\S(?:[^:]|:(?! )){0,200}?)"
_HOURS, _MINUTES, _SECONDS = (
    rf"(?:(?P<{unit}>\d\d?) ?(?i:{any_of(unit)}),? ?)?" for unit in ("hours", "minutes", "seconds")
)
_SPELLED = rf"(?=\d+ ?[^\d:]){_HOURS}{_MINUTES}{_SECONDS}"
# Each of these sets a name apart by more than a space, as no sentence does.
_MARKED = {
    re.compile(rf"\[{_NAME}\] (?P<stamp>\d\d:\d\d:\d\d)"): "zoom",
    re.compile(rf"{_NAME}(?:\s{{2,}}|\s*[|•·]\s*| [-–—] )(?P<stamp>{STAMP})"): "otter",
    re.compile(rf"{_NAME} [\[(](?P<stamp>{STAMP})[\])]:?"): "otter",
    re.compile(rf"{_NAME}\s{{2,}}(?P<stamp>{CLOCK})\s+(?P<said>.+)"): "teams",
}
_SPACED = {
    re.compile(rf"{_NAME}\s+{_SPELLED}"): "teams",
    re.compile(rf"(?:{_NAME}\s+)??(?P<stamp>{STAMP})"): "otter",
}
_TIME_TWICE = re.compile(rf"{_SPELLED}{CLOCK}")
_DATE = re.compile(DATE)
_DIGIT = re.compile(r"\d")


class Heading(NamedTuple):
    speaker: Speaker
    stamp: Stamp | None = None
    format: str = "otter"
    said: str = ""
    """What follows on the same row."""


Headings = dict[int, Heading]
"""By the index of their row."""


def timed_headings(rows: list[str]) -> Headings:
    timed = {index: row for index, row in enumerate(rows) if _DIGIT.search(row, 0, 250)}
    marked, spaced = _matches(timed, _MARKED), _matches(timed, _SPACED)
    known = cast((name for name, _ in marked.values()), expected=True)
    headings = {
        i: found._replace(speaker=known[name]) for i, (name, found) in marked.items() if name in known
    }
    guessed = cast(name for name, _ in spaced.values())
    for index, (name, found) in spaced.items():
        speaker = known.get(name) or guessed.get(name) if name else NOBODY
        # Where the others are marked, "Tuesday 10:30" is something that was said.
        doubtful = name and name not in known and (bool(known) or speaker == NOBODY)
        begins_turn = not index or not rows[index - 1] or found.format == "teams"
        if speaker and index not in headings and (begins_turn or not doubtful):
            headings[index] = found._replace(speaker=NOBODY if doubtful else speaker)
    return _with_names_above(rows, dict(sorted(headings.items())))


def _matches(rows: dict[int, str], shapes: dict[re.Pattern[str], str]) -> dict[int, tuple[str, Heading]]:
    matches = {}
    for index, row in rows.items():
        found = next(filter(None, (shape.fullmatch(row) for shape in shapes)), None)
        if not found or _TIME_TWICE.fullmatch(row):
            continue
        parts = found.groupdict("")
        spelled = ":".join(parts.get(unit) or "0" for unit in ("hours", "minutes", "seconds"))
        stamp = Stamp.of(parts.get("stamp", spelled))
        # A date with no name before it is the meeting's own.
        if stamp and not _DATE.search(parts["name"]) and (parts["name"] or not stamp.day):
            matches[index] = parts["name"], Heading(NOBODY, stamp, shapes[found.re], parts.get("said", ""))
    if any(not heading.stamp or not heading.stamp.day for _, heading in matches.values()):
        return {index: each for index, each in matches.items() if each[1].stamp and not each[1].stamp.day}
    return matches


def _with_names_above(rows: list[str], headings: Headings) -> Headings:
    """Copied from a page, each name may stand on the row above its time."""
    if not headings or any(each.speaker.label for each in headings.values()):
        return headings
    filled = [index for index, row in enumerate(rows) if row]
    above = {index: upper for upper, index in pairwise(filled) if index in headings}
    # What stands apart above the only time is a title.
    if len(above) < len(headings) or (len(above) == 1 and not rows[min(above) - 1]):
        return headings
    # Meet has a title above its first time, and `Name: text` above the others.
    labels = (rows[upper] for upper in above.values() if not prefix(rows[upper])[0])
    speakers = cast(each for each in labels if not each.endswith((".", ",")))
    if 2 * sum(speakers.get(rows[upper], NOBODY) != NOBODY for upper in above.values()) <= len(headings):
        return headings
    return {
        upper if rows[upper] in speakers else index: headings[index]._replace(
            speaker=speakers.get(rows[upper], NOBODY)
        )
        for index, upper in above.items()
    }


def bare_headings(rows: list[str]) -> Headings:
    """Empty unless most paragraphs begin with a name on a row of its own."""
    firsts = [index for index, row in enumerate(rows) if row and not (index and rows[index - 1])]
    found = [index for index in firsts if any(rows[index + 1 : index + 2]) and rows[index][-1] not in ".,"]
    speakers = cast(rows[index] for index in found)
    headings = {index: Heading(speakers[rows[index]]) for index in found if rows[index] in speakers}
    named = sum(each.speaker != NOBODY for each in headings.values())
    return headings if named >= max(2, len(firsts) / 2) else {}


def read(rows: list[str], headings: Headings, conventions: Conventions) -> Transcript:
    first = min(headings)
    transcript = Transcript(headings[first].format, [])
    read_header(transcript, rows[:first], conventions)
    rows = _without_furniture(rows, headings)
    stamps = []
    for top, bottom in pairwise([*headings, len(rows)]):
        heading = headings[top]
        said = {top: heading.said} | {index: rows[index] for index in range(top + 1, bottom)}
        if said := {index: row for index, row in said.items() if row and not re.fullmatch(CLOCK, row)}:
            transcript.lines.append(Line(heading.speaker, " ".join(said.values()), number=min(said) + 1))
            stamps.append(heading.stamp)
    set_times(transcript, stamps, conventions, wall_clock=transcript.format == "zoom")
    spread(transcript.lines)
    # Otter ends a turn where its sentence ends. The others cut wherever the caption was full.
    if transcript.format != "otter":
        transcript.lines = rejoin(transcript.lines, cues=True)
    return transcript


def _without_furniture(rows: list[str], headings: Headings) -> list[str]:
    """Blanks what Teams puts around the words, in whatever language."""
    rows = list(rows)
    # Copied, a turn begins with the speaker's initials, their name, and its time both spelled out and not.
    for index, row in enumerate(rows):
        if _TIME_TWICE.fullmatch(row):
            above = [each for each in range(max(index - 6, 0), index) if rows[each]]
            initials = [each for each in above[-2:-1] if len(rows[each]) <= 3 and rows[each].isupper()]
            for each in [*initials, *above[-1:], index]:
                rows[each] = ""
    # It says above who started the transcription, and below who stopped it.
    labels = tuple({each.speaker.label for each in headings.values() if each.speaker.label})
    last = max(index for index, row in enumerate(rows) if row)
    opened = any(row.startswith(labels) and " " in row for row in rows[: min(headings)][-4:])
    if opened and rows[last].startswith(labels) and last - 1 not in headings:
        rows[last] = ""
    return rows
