"""What an import has to own up to, so that a missing commitment is never a silent one."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from oathkeeper.commitments.capture import Captured
from oathkeeper.commitments.query import DEFAULT_WINDOW
from oathkeeper.commitments.records import Owner
from oathkeeper.commitments.transcript import Transcript
from oathkeeper.lang.language import languages, languages_of

_PASSAGE = 300
"""Characters, enough to tell a language by."""
_MOST_PASSAGES = 200
_UNREAD_SHARE = 0.25
_LINES_NAMED = 5
# The sign for a lost character, and UTF-8 that was once taken for Windows-1252.
_GARBLED = re.compile("\ufffd|â€|Ã[\xa0-\xbf]")


def of(transcripts: list[Transcript], found: list[Captured], now: datetime) -> list[str]:
    return [
        *_not_understood(transcripts, bool(found)),
        *_lost_citations(transcripts),
        *_not_listed(found, now),
    ]


def _not_understood(transcripts: list[Transcript], found_any: bool) -> Iterator[str]:
    said = " ".join(line.text for each in transcripts if each.items is None for line in each.lines)
    if _GARBLED.search(said):
        yield "Some of its characters are garbled, which can hide a promise; export it again as UTF-8."
    elif not found_any and any(each.encoding_guessed for each in transcripts):
        yield "Its encoding had to be guessed, and a wrong guess hides promises; save it as UTF-8."
    step = max(_PASSAGE, len(said) // _MOST_PASSAGES)
    passages = (said[start : start + _PASSAGE] for start in range(0, len(said), step))
    read = Counter(bool(languages_of(each)) for each in passages if any(map(str.isalpha, each)))
    if read[False] > _UNREAD_SHARE * read.total():
        known = ", ".join(sorted(each.name for each in languages().values()))
        much = "Part of it" if read[True] else "It"
        yield f"{much} is in a language that is not read, so promises may be missing. Read are {known}."


def _lost_citations(transcripts: list[Transcript]) -> Iterator[str]:
    for transcript in transcripts:
        ids = {line.id for line in transcript.lines}
        if any(not ids.issuperset(item.cited_ids) for item in transcript.items or ()):
            yield "An action item cites a segment that is not there, so it may lack its person and excerpt."


def _not_listed(found: list[Captured], now: datetime) -> Iterator[str]:
    mine = [each for each, _ in found if each["owner"] is Owner.USER]
    if old := sum(now - each["created_at"] > DEFAULT_WINDOW for each in mine):
        yield f"Over 30 days old, and listed only with --since or --all: {old:,} of yours."
    unowned = [evidence["quotes"][-1:] for each, evidence in found if each["owner"] is Owner.UNKNOWN]
    if unowned:
        lines = list(
            dict.fromkeys(str(quote["line"]) for last in unowned for quote in last if "line" in quote)
        )
        listed = ", ".join(lines[:_LINES_NAMED] + ["…"] * (len(lines) > _LINES_NAMED))
        where = f" (line{'s' * (len(lines) > 1)} {listed})" if lines else ""
        yield f"Those with an unclear owner{where} are listed only by `oathkeeper show FILE`."
