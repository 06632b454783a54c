"""Stage 3: whether two wordings are one promise."""

import re
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import fuzz

from oathkeeper.lang.due import without_times
from oathkeeper.lang.language import languages_of
from oathkeeper.lang.terms import terms

LONGEST = 1000
SAME_WORD = 85
# How much of the shorter subject, and of the longer, the two must share. Strict, because a promise that is
# wrongly merged is lost, while one that is wrongly kept apart costs a spare wake at most.
SHARE_OF_SHORTER, SHARE_OF_LONGER = 0.8, 0.4

_WORD = re.compile(r"[\u4e00-\u9fff]+|[^\W\u4e00-\u9fff]+(?:[./:-][^\W\u4e00-\u9fff]+)*")
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-Z][a-z]+\b|(?<=[\u4e00-\u9fff])[A-Z][a-z]+")
_CODE = re.compile(r"`([^`\s]+)`")
_IDENTIFIER = re.compile(r"[_./:]|[a-z].*\d|\d[a-z]")


class _Wording(NamedTuple):
    numbers: frozenset[str]
    identifiers: frozenset[str]
    names: frozenset[str]
    words: frozenset[str]
    subject: frozenset[str]


def conflicts(a: str, b: str) -> bool:
    """True if each names a number, an identifier or a name that the other lacks."""
    first, second = _read(a), _read(b)
    kinds = zip(first[:3], second[:3], strict=True)
    return any(mine - second.words and theirs - first.words for mine, theirs in kinds)


def same_promise(a: str, b: str) -> bool:
    """True if both are about the same thing, whenever each is due."""
    if conflicts(a, b):
        return False
    first, second = _read(a), _read(b)
    fewer, more = sorted((first.subject, second.subject), key=lambda words: (len(words), sorted(words)))
    if not fewer:
        return not more  # "I'll get back to you" repeats only a promise that is as vague.
    shared = sum(any(fuzz.ratio(word, other) >= SAME_WORD for other in more) for word in fewer)
    return shared >= max(SHARE_OF_SHORTER * len(fewer), SHARE_OF_LONGER * len(more))


@lru_cache(maxsize=256)
def _read(text: str) -> _Wording:
    text = text[:LONGEST]
    for language in languages_of(text):
        text = re.sub(language.words.get("pronoun", "(?!)"), "", text)
    timeless = without_times(text)
    words = frozenset(_WORD.findall(timeless))
    code = {each.lower() for each in _CODE.findall(text)}
    numbers = frozenset(word for word in words if word.replace(".", "").isdigit())
    return _Wording(
        numbers=numbers,
        identifiers=frozenset(word for word in words - numbers if word in code or _IDENTIFIER.search(word)),
        names=words.intersection(name.lower() for name in _CAPITALISED.findall(text)),
        words=words,
        subject=terms(timeless) | numbers,
    )
