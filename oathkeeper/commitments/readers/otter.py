"""Otter's text: a heading with a name, a time or both, and the words below it."""

import re
from itertools import pairwise

from oathkeeper.commitments.readers.turns import NOBODY, cast, seconds, spread
from oathkeeper.commitments.transcript import Line, Speaker, Transcript

_HEADING = re.compile(r"(?:(?P<name>[^:]{1,80}?)(?P<gap>\s+))?(?P<time>\d{1,3}:\d\d(?::\d\d)?)")

Headings = dict[int, tuple[Speaker, float | None]]


def timed_headings(rows: list[str]) -> Headings:
    """By the index of their row."""
    found = {index: match for index, row in enumerate(rows) if (match := _HEADING.fullmatch(row))}
    # Where the usual two spaces are there, "Tuesday 10:30" is something that was said.
    if any(match["gap"] not in (None, " ") for match in found.values()):
        found = {index: match for index, match in found.items() if match["gap"] != " "}
        speakers = {name: Speaker.called(name) for name in {match["name"] or "" for match in found.values()}}
    else:
        speakers = cast(match["name"] or "" for match in found.values()) | {"": NOBODY}
    return {
        index: (speakers[match["name"] or ""], seconds(match["time"]))
        for index, match in found.items()
        if (match["name"] or "") in speakers
    }


def bare_headings(rows: list[str]) -> Headings:
    """Empty unless most paragraphs begin with a name on a row of its own."""
    firsts = [index for index, row in enumerate(rows) if row and not (index and rows[index - 1])]
    found = [index for index in firsts if any(rows[index + 1 : index + 2]) and rows[index][-1] not in ".,"]
    speakers = cast(rows[index] for index in found)
    headings: Headings = {index: (speakers[rows[index]], None) for index in found if rows[index] in speakers}
    return headings if len(headings) >= max(2, len(firsts) / 2) else {}


def read(rows: list[str], headings: Headings) -> Transcript:
    last = max(index for index, row in enumerate(rows) if row)
    end = last if rows[last].lower().startswith("transcribed by") else len(rows)
    lines = []
    for top, bottom in pairwise([*headings, end]):
        speaker, start = headings[top]
        if said := [index for index in range(top + 1, bottom) if rows[index]]:
            lines.append(Line(speaker, " ".join(rows[index] for index in said), start, number=said[0] + 1))
    spread(lines)
    return Transcript("otter", lines)
