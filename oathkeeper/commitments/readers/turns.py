"""What the text formats share: speaker prefixes, clocks, and turns that were split over several lines."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from oathkeeper.commitments import names
from oathkeeper.commitments.transcript import Line, Speaker
from oathkeeper.commitments.vocabulary import any_of

CLOCK = r"\d{1,3}:\d{1,2}(?::\d{1,2})?(?:[.,]\d{1,9})?"
NOBODY = Speaker()

_SECONDS_A_WORD = 0.4
_PAUSE_SECONDS = 5
_INTERJECTION_WORDS = 4
_LONGEST_TURN = 4000

_PREFIX = re.compile(
    r"(?:\[(?P<boxed>[^\]]{1,80})\]|(?P<bare>[^:：\[\]]{1,80}?))\s?(?::(?!//|(?<=\d:)\d)|：)\s*(?P<said>.*)"
)
_REMARK = re.compile(r"\s*[(\[][^()\[\]]*[)\]]")
_AFFILIATION = re.compile(r"\s*\|.*")
_PARTICLE = re.compile(any_of("particle"), re.I)
# Words that put a colon in a sentence, and in a heading.
_OF_A_SENTENCE = re.compile(
    r"\b(?:the|this|that|these|is|are|was|it|its|we|our|and|but|for|with|of|on|at|in|if|ok|okay|yes|ill|im|"
    r"heres|here|there|what|also|first|second|third|next|finally|one|two|three|things?)\b|^(?:i|to) "
)
_OF_A_HEADING = re.compile(
    r"\b(?:notes?|question|answer|example|update|reminder|plan|steps?|todo|action|summary|agenda|status|"
    r"title|subject|topic|date|time|duration|location|attendees|participants|speakers|keywords|source|"
    r"meeting|transcript|transcription|recording|minutes|sync|standup|call|review|report|export|exported|"
    r"generated|created|project|deadline|link|re|ps|fyi|warning|error|kind|language)\b"
)
_ENDED = re.compile(r"[.!?。！？][\"'”’)\]]*$")
_DANGLING = re.compile(
    r"(?:\b(?:on|by|at|in|to|for|with|before|until|of|the|a|an|and|or|my|your|our|next|I['’]ll|I will)|,)$",
    re.I,
)


def seconds(clock: str) -> float:
    total = 0.0
    for part in clock.replace(",", ".").split(":"):
        total = total * 60 + float(part)
    return total


def cast(labels: Iterable[str]) -> dict[str, Speaker]:
    """Those of a file's would-be names that are speakers."""
    counts = Counter(labels)
    seen: Counter[str] = Counter()
    for label, count in counts.items():
        seen[names.fold(label)] += count
    return {label: Speaker.called(label) for label in counts if _could_speak(label, seen[names.fold(label)])}


def prefix(text: str) -> tuple[str, str]:
    """What stands before a colon as a name would, and the rest. The first is empty if nothing does."""
    found = _PREFIX.match(text)
    return ((found["boxed"] or found["bare"]).strip(), found["said"]) if found else ("", text)


def _could_speak(label: str, times_seen: int) -> bool:
    if len(label) > 80:
        return False
    if names.is_label(label) or (names.is_contact(label) and not re.search(r"[a-z] [a-z]", label, re.I)):
        return True
    bare = _AFFILIATION.sub("", _REMARK.sub("", label)).strip()
    words = [word for word in bare.split() if not _PARTICLE.fullmatch(word)] or bare.split()
    if not 0 < len(words) <= 5 or not bare[0].isalpha() or re.search(r'[!?;"=<>{}]', bare):
        return False
    lower, folded = [word[0].islower() for word in words], names.fold(bare)
    full_name = len(words) > 1 and not any(lower)
    # "In-ho Park" speaks, and so does a "Meeting Room" that keeps coming back. "One thing" does not.
    if _OF_A_HEADING.search(folded):
        return full_name and times_seen > 1
    if full_name or not names.is_name(bare):
        return True
    usual_case = len(words) == 1 or (all(lower) and len(words) <= 3)
    return (usual_case or times_seen > 1) and not _OF_A_SENTENCE.search(names.fold(bare.replace("-", "")))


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
        return turn if cues and pause <= _PAUSE_SECONDS and (whole_turns or not _ENDED.search(tail)) else None
    return None


def _same_voice(one: Speaker, other: Speaker) -> bool:
    return one.label.casefold() == other.label.casefold() and (one.id, one.role) == (other.id, other.role)
