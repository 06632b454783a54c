"""Takes out of a document what nobody said: its Markdown, its summaries and its footer."""

import re

from oathkeeper.commitments.readers.speakers import NOBODY, cast, prefix
from oathkeeper.commitments.readers.stamps import CLOCK
from oathkeeper.commitments.transcript import BadTranscript
from oathkeeper.commitments.vocabulary import any_of

_BOLD_NAME = re.compile(r"\*\* +(?=\d+:\d\d)")
_MARKDOWN = re.compile(
    r"^(?:#{1,6}|[-*•])\s+|\*\*|!\[[^\[\]]*\]\([^()]*\)(?:\{[^{}]*\})?| ?\{#[^{}]*\}$|\\(?=[^\w\s]|$)"
)
_BULLET = re.compile(r"[-*•●]|\d+[.)] ")
_TIMED = re.compile(rf"^[\[(]?{CLOCK}|(?<!\S){CLOCK}$")
# Meet marks the two parts of its notes with these signs in every language.
_NOTES, _TRANSCRIPT = "📝", "📖"
_SUMMARY_HEADING = re.compile(rf"\W*{any_of('summary')}\W*", re.I)
TRANSCRIPT_HEADING = re.compile(rf"{_TRANSCRIPT} ?(\D{{1,30}})|\W*{any_of('transcript')}\W*", re.I)
_FOOTER = re.compile(rf"\W*{any_of('footer')}", re.I)


def without_markdown(rows: list[str]) -> list[str]:
    return [_MARKDOWN.sub("", _BOLD_NAME.sub("  ", row)).strip() for row in rows]


def speech_only(raw: list[str]) -> list[str]:
    """The rows without Markdown, and with summaries and footers blank, so that each keeps its number."""
    rows = without_markdown(raw)
    openings = [index for index, row in enumerate(rows) if TRANSCRIPT_HEADING.fullmatch(row)]
    index = 0
    while index < len(rows):
        row, end = rows[index], index
        set_apart = not index or not raw[index - 1] or raw[index].startswith("#")
        is_notes = row.startswith(_NOTES) and len(row) < 40 and (bool(openings) or not any(rows[:index]))
        is_summary = set_apart and _SUMMARY_HEADING.fullmatch(row)
        if is_notes or is_summary or _FOOTER.match(row):
            end = next((each for each in openings if each > index), len(rows))
        if is_notes and end == len(rows):
            raise BadTranscript("holds a meeting's summary but not what was said; download all of its tabs.")
        if is_summary and end == len(rows):
            end = next((each for each in range(index + 1, end) if _speaks(raw[each], rows[each])), end)
        rows[index:end] = [""] * (end - index)
        index = max(end, index + 1)
    return rows


def _speaks(raw: str, row: str) -> bool:
    if not row or raw.startswith("#") or (_BULLET.match(raw) and not raw.startswith("**")):
        return False
    label = prefix(row)[0] or row
    return bool(_TIMED.search(row)) or cast([label]).get(label, NOBODY) != NOBODY
