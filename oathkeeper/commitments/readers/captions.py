"""WebVTT from Zoom and Teams, SRT, SBV, and Teams' Word layout: text in timed cues."""

import html
import re
from dataclasses import dataclass, field

from oathkeeper.commitments.readers.speakers import NOBODY, cast, prefix
from oathkeeper.commitments.readers.stamps import CLOCK, seconds
from oathkeeper.commitments.readers.turns import rejoin
from oathkeeper.commitments.transcript import BadTranscript, Line, Speaker, Transcript

_ARROW = r"\s*(?:--?|[–—])>\s*"
_SBV_COMMA = r"(?<=:\d\d\.\d{3}),"
_TIMING = re.compile(rf"({CLOCK})(?:{_ARROW}|{_SBV_COMMA})({CLOCK})(?:\s.*)?")
_MEANT_AS_TIMING = re.compile(r"\S*\d:\S*\s*-->|\S*\s*-->\s*\d+:")
_CUT_TIMING = re.compile(r"\d+:\d\d:\d\d[.,]\d*\s*-*$")
_CUE_ID = re.compile(r"\d+|[0-9a-f-]{36}\S*", re.I)
_COMMENT = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?(?:\s+([^<>]*))?>", re.I)
_MARKUP = re.compile(r"</?(?:[biuvc]|font|lang|ruby|rt)(?:[\s.][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}", re.I)
_NEW_VOICE = re.compile(r"(?:-|>>)\s+")


@dataclass
class _Cue:
    start: float
    end: float
    rows: list[tuple[int, str]] = field(default_factory=list)


def recognises(rows: list[str]) -> bool:
    return any(row.startswith("WEBVTT") or _TIMING.fullmatch(row) for row in rows[:200])


def read(rows: list[str]) -> Transcript:
    webvtt = any(row.startswith("WEBVTT") for row in rows[:200])
    cues = [cue for cue in _cues(rows, webvtt) if cue.rows]
    if any(_VOICE.search(row) for cue in cues for _, row in cue.rows):
        lines = _by_voice_tag(cues)
    else:
        lines = _by_name_row(cues) or _by_prefix(cues)
    return Transcript("webvtt" if webvtt else "srt", rejoin([line for line in lines if line.text], cues=True))


def _cues(rows: list[str], webvtt: bool) -> list[_Cue]:
    cues: list[_Cue] = []
    comment = in_cue = False
    for number, row in enumerate(rows, 1):
        if timing := _TIMING.fullmatch(row):
            if cues and cues[-1].rows and _ends_with_id(cues[-1], rows, number):
                cues[-1].rows.pop()
            cues.append(_Cue(seconds(timing[1]), seconds(timing[2])))
            comment, in_cue = False, True
        elif _MEANT_AS_TIMING.match(row, 0, 100) or (not in_cue and _CUT_TIMING.match(row, 0, 100)):
            raise BadTranscript("a cue's times should look like 00:01:02.500 --> 00:01:04.000.", number)
        elif not row:
            comment, in_cue = False, in_cue and not cues[-1].rows
        elif comment or (webvtt and _COMMENT.match(row) and not rows[number - 2]):
            comment = True
        elif cues:
            cues[-1].rows.append((number, row))
    return cues


def _ends_with_id(cue: _Cue, rows: list[str], timing_number: int) -> bool:
    """Whether the last row that was given to `cue` is really the id of the next one."""
    number, row = cue.rows[-1]
    adjacent, after_gap = number == timing_number - 1, not rows[number - 2]
    if _CUE_ID.fullmatch(row):
        return adjacent or after_gap
    return adjacent and after_gap and len(cue.rows) > 1


def _line(cue: _Cue, number: int, speaker: Speaker, text: str) -> Line:
    return Line(speaker, " ".join(text.split()), cue.start, cue.end, number)


def _text(row: str) -> str:
    return html.unescape(_MARKUP.sub("", row)).strip()


def _by_voice_tag(cues: list[_Cue]) -> list[Line]:
    lines, speakers = [], {"": NOBODY}
    for cue in cues:
        label = ""
        for number, row in cue.rows:
            before, *tagged = _VOICE.split(row)
            for name, text in [(label, before), *zip(tagged[::2], tagged[1::2], strict=True)]:
                label = name or ""
                if label not in speakers:
                    speakers[label] = Speaker.called(html.unescape(label))
                lines.append(_line(cue, number, speakers[label], _text(text)))
    return lines


def _by_name_row(cues: list[_Cue]) -> list[Line]:
    """Empty unless the cues have a name on one row and words below."""
    if not all(len(cue.rows) > 1 and not prefix(cue.rows[0][1])[0] for cue in cues):
        return []
    speakers = cast(cue.rows[0][1] for cue in cues)
    if 4 * sum(speakers.get(cue.rows[0][1], NOBODY) != NOBODY for cue in cues) <= 3 * len(cues):
        return []
    return [
        _line(cue, number, speakers.get(cue.rows[0][1], NOBODY), _text(row))
        for cue in cues
        for number, row in cue.rows[1:]
    ]


def _by_prefix(cues: list[_Cue]) -> list[Line]:
    rows = [(cue, number, _text(row)) for cue in cues for number, row in cue.rows]
    bare = [_NEW_VOICE.sub("", text, 1) if _NEW_VOICE.match(text) else text for _, _, text in rows]
    split = [prefix(text) for text in bare]
    openings = [
        label for (cue, number, _), (label, _) in zip(rows, split, strict=True) if number == cue.rows[0][0]
    ]
    speakers = cast(label for label, _ in split)
    # Zoom begins every cue with a name.
    if len(openings) > 1 and sum(map(bool, openings)) >= 0.9 * len(openings):
        speakers |= cast(openings, expected=True)
    # Among many cues with no name, a few words before a colon that never come back are no names either.
    elif len(openings) > 20 * sum(label in speakers for label in openings) and all(
        openings.count(each) < 2 for each in speakers
    ):
        speakers = {}
    lines, speaker = [], NOBODY
    for (cue, number, whole), text, (label, said) in zip(rows, bare, split, strict=True):
        if speakers.get(label, NOBODY) != NOBODY:
            speaker, text = speakers[label], said
        elif label in speakers or number == cue.rows[0][0] or text != whole:
            speaker = NOBODY
        lines.append(_line(cue, number, speaker, text))
    return lines
