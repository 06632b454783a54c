"""The promises in one line of a person's speech or chat."""

from collections.abc import Iterator
from typing import NamedTuple

from oathkeeper.commitments import spoken_english as english
from oathkeeper.config import Settings
from oathkeeper.detect.prose import prose, sentences

_LONGEST_SENTENCE = 400


class Spoken(NamedTuple):
    text: str
    """The sentence, without its ums and restarts."""
    words: str
    """The sentence as it was said."""
    place: int
    """About where it begins in the line."""
    tentative: bool
    leans_on_request: bool
    """Its task is "that" or "it", or is not said at all."""


def find_promises(line: str, settings: Settings, *, after_request: bool = False) -> list[Spoken]:
    """`after_request` says that someone has just asked the speaker for something, so "Sure" is a promise."""
    line = line.replace("’", "'")
    if not (after_request or settings.phrases or english.ANY_CUE.search(line)):
        return []
    found, place = [], 0
    for sentence in _sentences(line):
        place = max(place, line.find(sentence[:20], place))
        text = english.fluent(sentence)
        score = english.score(text) + sum(
            weight for phrase, weight in settings.phrases.items() if phrase.casefold() in text.casefold()
        )
        if score > settings.ngram_threshold:
            found.append(
                Spoken(text, sentence, place, english.is_hedged(text), english.leans_on_request(text))
            )
    if after_request and not found and english.is_assent(line):
        found.append(Spoken(line.strip(), line, 0, False, True))
    return found


def asks_an_errand(line: str) -> bool:
    """True if the line ends on "Can you send it?", and false for "Can you hear me?"."""
    return bool(english.ERRAND_ASKED.search(line[-_LONGEST_SENTENCE:]))


def request_in(line: str) -> str | None:
    """The last sentence of a line that asks for something to be done."""
    if not english.REQUEST.search(line):
        return None
    return next((each for each in reversed(sentences(prose(line))) if english.REQUEST.search(each)), None)


def last_sentence(line: str) -> str | None:
    """The last one that says enough to be a task."""
    return next((each for each in reversed(sentences(prose(line))) if each.count(" ") >= 3), None)


def _sentences(line: str) -> Iterator[str]:
    for sentence in sentences(prose(line)):
        # Captions may have no punctuation at all. Each promise then starts a piece of its own.
        pieces = english.PROMISE_START.split(sentence) if len(sentence) > _LONGEST_SENTENCE else [sentence]
        yield from (piece[:_LONGEST_SENTENCE].strip() for piece in pieces)
