"""What the text formats share: when each line was said, and turns that were split over several lines."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import groupby

from oathkeeper.commitments.readers.stamps import Conventions, Stamp, moments, seconds, time_of_day
from oathkeeper.commitments.transcript import Line, Speaker, Transcript
from oathkeeper.commitments.vocabulary import any_of

ENDED = re.compile(r"[.!?。！？][\"'”’)\]]*$")

_SECONDS_A_WORD = 0.4
_PAUSE_SECONDS = 5
_INTERJECTION_WORDS = 4
_LONGEST_TURN = 4000
_HOUR, _DAY = 3600, 86400

_DANGLING = re.compile(rf"(?:\b{any_of('dangling')}|,)$", re.I)


def set_times(
    transcript: Transcript, stamps: list[Stamp | None], conventions: Conventions, wall_clock: bool | None
) -> None:
    """Each line has a stamp. Unless `wall_clock` says, one far from 0:00 is taken for the time of day."""
    stamped = [(line, stamp) for line, stamp in zip(transcript.lines, stamps, strict=True) if stamp]
    if not stamped:
        return
    first = stamped[0][1]
    if first.day:
        said = moments({line.number or 0: stamp for line, stamp in stamped}, conventions)
        transcript.started_at, transcript.exact = next(iter(said.values())), True
        instants = [
            each.replace(tzinfo=each.tzinfo or conventions.zone).timestamp() for each in said.values()
        ]
        for (line, _), instant in zip(stamped, instants, strict=True):
            line.start = instant - instants[0]
    elif first.period or wall_clock or (wall_clock is None and 0 < int(re.split(r"\D", first.clock)[0]) < 24):
        for line, stamp in stamped:
            with suppress(ValueError):
                now = time_of_day(stamp)
                transcript.time_of_day = zero = transcript.time_of_day or now
                passed = datetime.combine(datetime.min, now) - datetime.combine(datetime.min, zero)
                # The clock may pass midnight, and a caption may be a little out of order.
                line.start = (passed.total_seconds() + _HOUR) % _DAY - _HOUR
    else:
        for line, stamp in stamped:
            line.start = seconds(stamp.clock) if ":" in stamp.clock else None


def spread(lines: list[Line]) -> None:
    """Estimates starts and ends at the pace of speech, for lines that share a stamp and have no end."""
    blocks = [(start, list(block)) for start, block in groupby(lines, lambda line: line.start)]
    for (start, block), (following, _) in zip(blocks, [*blocks[1:], (None, [])], strict=False):
        if start is None:
            continue
        lengths = [_SECONDS_A_WORD * (line.text.count(" ") + 1) for line in block]
        room = following - start if following is not None and following > start else float("inf")
        scale = min(1, room / sum(lengths))
        for line, length in zip(block, lengths, strict=True):
            line.start, line.end = start, start + length * scale
            start = line.end


def rejoin(lines: list[Line], *, cues: bool) -> list[Line]:
    """Puts split sentences back together, across short interjections too.

    With `cues`, a line is a caption that may end anywhere, and a speaker's captions make one turn.
    """
    turns: list[Line] = []
    for line in lines:
        if turn := _continued(turns, line, cues):
            turn.parts.append((len(turn.text) + 1, line))
            turn.text += " " + line.text
            turn.end = line.end
        else:
            turns.append(line)
    return turns


def _continued(turns: list[Line], line: Line, cues: bool) -> Line | None:
    for distance, turn in enumerate(reversed(turns[-3:])):
        if not _same_voice(turn.speaker, line.speaker):
            if turn.text.count(" ") >= _INTERJECTION_WORDS or turn.text.endswith("?"):
                return None
            continue
        pause = 0.0 if line.start is None or turn.end is None else line.start - turn.end
        tail = turn.text[-12:]
        if len(turn.text) > _LONGEST_TURN or (line.start or 0) < (turn.start or 0):
            return None
        if _DANGLING.search(tail) and pause <= 60:
            return turn
        whole_turns = line.speaker.label and not distance
        return turn if cues and pause <= _PAUSE_SECONDS and (whole_turns or not ENDED.search(tail)) else None
    return None


def _same_voice(one: Speaker, other: Speaker) -> bool:
    return one.label.casefold() == other.label.casefold() and (one.id, one.role) == (other.id, other.role)
