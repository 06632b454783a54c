"""The promises in one line of a person's speech or chat.

This is the agents' detector with another English pack, spoken/. An agent that "will check" has promised
to come back; a person promises errands, and says "I'll" about much that is none.
"""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache
from typing import NamedTuple

from oathkeeper.config import Settings
from oathkeeper.detect.clause import Message
from oathkeeper.detect.ngram import candidates
from oathkeeper.detect.promises import clause_text, group
from oathkeeper.detect.prose import fold, prose, sentences
from oathkeeper.detect.rules import Rules, rules_of, variant
from oathkeeper.lang.due import find_due
from oathkeeper.lang.language import languages

_RUN_ON = 200

_PROMISE_START = re.compile(r"(?=\bi(?:'ll| will|'m going to|'m gonna) )", re.I)
_FILLER = re.compile(
    r"(?<![\w-])(?:(?:(?-i:[Uu][hm]+|[Ee]rm?)|you know,|i mean,)(?![\w-]),? *|\w+- (?!and |or )|- )", re.I
)
# A repeated phrase or small word is a restart. "Five five five" and "Li Li" are meant.
_STUTTER = re.compile(
    r"\b(([a-z']+) (?!\2\b)[a-z']+(?: [a-z']+)?|(?:i|we)(?:'[a-z]+)?|the|to|an?|and|so|it|in|on)"
    r"(?:,? \1\b(?![\w'@-]|\.\w))+",
    re.I,
)


class Spoken(NamedTuple):
    text: str
    """The promise, without its ums and restarts."""
    sentence: str
    """Its sentence, as it was said."""
    place: int
    """About where that begins in the line."""
    due_at: datetime | None
    tentative: bool
    leans_on_request: bool
    """Its task is "that" or "it", or is not said at all."""


def find_promises(line: str, settings: Settings, clock: Callable[[int], datetime]) -> list[Spoken]:
    """`clock` tells when a place in the line was said."""
    if not _may_promise(line, settings):
        return []
    found, place = [], 0
    for said, own_words in _sentences(line):
        place = max(place, line.find(said[:40], place))
        if not _may_promise(own_words, settings):
            continue
        text = _fluent(own_words)
        message = Message(text, fold(text), "", clock(place))
        weighed = candidates(message, settings.phrases, _packs(text))
        passed = [each for each in weighed if each.score > settings.ngram_threshold and each.kind != "wait"]
        groups = group(sorted(passed, key=lambda each: each.clause.cue_start))
        for clauses in groups:
            whole = text if said == own_words else _fluent(said)
            words = whole if len(groups) == 1 else clause_text(clauses)
            due_at = next(filter(None, (each.clause.due_at for each in clauses)), None)
            hedged = bool(_english()["hedge"].search(message.folded))
            found.append(Spoken(words, said, place, due_at, hedged, _leans(_folded(words))))
    return found


def assent(line: str, previous: str, clock: Callable[[int], datetime]) -> list[Spoken]:
    """A bare "Sure" is a promise after "Can you send it?", and none after "Can you hear me?"."""
    english = _english()
    agrees = english["assent"].fullmatch(_folded(line))
    if agrees and english["errand_asked"].search(_folded(previous[-400:])):
        return [Spoken(line, line, 0, find_due(line, clock(0)), tentative=False, leans_on_request=True)]
    return []


def request_in(line: str) -> str | None:
    """The last sentence of a line that asks for something to be done."""
    asks = _english()["request"]
    return next((each for each in reversed(sentences(line)) if asks.search(_folded(each))), None)


def last_sentence(line: str) -> str | None:
    """The last one that says enough to be a task."""
    return next((each for each in reversed(sentences(line)) if each.count(" ") >= 3), None)


@cache
def _english() -> Rules:
    return variant(languages()["en"], "spoken", borrowed=("negated", "doubted"))


def _packs(text: str) -> list[Rules]:
    return [_english() if each.language.code == "en" else each for each in rules_of(text)]


def _may_promise(text: str, settings: Settings) -> bool:
    folded = _folded(text)
    cued = any(pack.cues_for(folded) for pack in _packs(folded))
    return cued or any(_folded(phrase) in folded for phrase in settings.phrases)


def _sentences(line: str) -> Iterator[tuple[str, str]]:
    """Each sentence as it was said, and without what it quotes."""
    said, own = sentences(line), sentences(prose(line))
    for whole, bare in zip(said if len(said) == len(own) else own, own, strict=True):
        if len(bare) <= _RUN_ON:
            yield whole, bare
        else:
            # Captions may have no punctuation at all. Each promise then starts a piece of its own.
            starts = [found.start() for found in _PROMISE_START.finditer(bare)]
            cuts = [
                0,
                *(start for last, start in zip([0, *starts], starts, strict=False) if start - last > 60),
            ]
            for start, end in zip(cuts, [*cuts[1:], None], strict=True):
                yield bare[start:end].strip(), bare[start:end].strip()


def _folded(text: str) -> str:
    return fold(text).replace("’", "'")


def _fluent(sentence: str) -> str:
    return _STUTTER.sub(r"\1", " ".join(_FILLER.sub("", sentence).split()))


def _leans(words: str) -> bool:
    found = _english()["points_back"].search(words)
    # In "I'll fix the chart and send it", "it" is the chart.
    return bool(found and not _english()["own_object"].search(words[: found.end()]))
