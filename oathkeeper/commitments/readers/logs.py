"""Google Meet's text and Markdown, and logs with no times: `Name: text`, a line at a time."""

import re

from oathkeeper.commitments.readers.headings import read_header
from oathkeeper.commitments.readers.speakers import NOBODY, cast, prefix
from oathkeeper.commitments.readers.stamps import CLOCK, STAMP, Conventions, seconds
from oathkeeper.commitments.readers.turns import ENDED, rejoin, spread
from oathkeeper.commitments.transcript import Line, Speaker, Transcript
from oathkeeper.commitments.vocabulary import any_of

_STAMP = re.compile(rf"[\[(]?({CLOCK})[\])]?")
_STRAY_STAMP = re.compile(rf"^[\[(]?{STAMP}[\])]? +(?:[-–|] )?")
_LENGTH = re.compile(r"\d\d:\d\d:\d\d")
_MEET_TITLE = re.compile(rf".{{1,300}} [-–] {any_of('transcript')}", re.I)


def read(rows: list[str], conventions: Conventions) -> Transcript:
    """Has no lines if nobody speaks in this layout."""
    split = [prefix(_STRAY_STAMP.sub("", row)) for row in rows]
    known = cast(label for label, _ in split)
    speakers = [known.get(label) for label, _ in split]
    first = _first_speech(rows, speakers)
    if first is None:
        return Transcript("log", [])
    blocks = {index: seconds(found[1]) for index, row in enumerate(rows) if (found := _STAMP.fullmatch(row))}
    turns: list[tuple[Line, list[str]]] = []
    block = None
    for index in range(_end(rows, speakers) if blocks else len(rows)):
        if index in blocks:
            block = blocks[index]
        elif index >= first and (speaker := speakers[index]):
            said = rows[index] if speaker == NOBODY else split[index][1]
            turns.append((Line(speaker, "", block, number=index + 1), [said]))
        elif turns and rows[index]:
            turns[-1][1].append(rows[index])
    for line, parts in turns:
        line.text = " ".join(parts).strip()
    transcript = Transcript("log", [line for line, _ in turns if line.text])
    read_header(transcript, rows[:first], conventions)
    if blocks or transcript.title:
        transcript.format = "meet"
    spread(transcript.lines)
    transcript.lines = rejoin(transcript.lines, cues=transcript.format == "meet")
    return transcript


def _first_speech(rows: list[str], speakers: list[Speaker | None]) -> int | None:
    """A title such as "Venue: next moves" only looks like a speaker's line."""
    spoken = [index for index, speaker in enumerate(speakers) if speaker and speaker != NOBODY]
    if not spoken:
        return None
    first = spoken[0]
    alone = speakers.count(speakers[first]) == 1 and not ENDED.search(rows[first])
    set_apart = len(spoken) > 2 and not rows[first + 1] and rows[spoken[1] + 1]
    stamp_follows = any(map(_STAMP.fullmatch, rows[first : spoken[1]])) if spoken[1:] else False
    if spoken[1:] and (_MEET_TITLE.fullmatch(rows[first]) or (alone and (set_apart or stamp_follows))):
        first = spoken[1]
    return next((index for index in range(first) if speakers[index] and ENDED.search(rows[index])), first)


def _end(rows: list[str], speakers: list[Speaker | None]) -> int:
    """In every language, Meet's footer begins with a row that gives the meeting's length."""
    last = max(index for index, speaker in enumerate(speakers) if speaker and speaker != NOBODY)
    below = range(last + 1, len(rows))
    return next((i for i in below if _LENGTH.search(rows[i]) and not _STAMP.fullmatch(rows[i])), len(rows))
