"""What a text is about: its content words, reduced so that two wordings of one subject overlap."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise

from oathkeeper.settle import words

Terms = frozenset[str]

_TOKEN = re.compile(
    r"(?:#|(?:pr|mr|issue|ticket|order|invoice|task|phase|step|job|run|build|batch|item) #?)\d+\b"
    r"|[\u4e00-\u9fff]+|[^\W\d_\u4e00-\u9fff][^\W_\u4e00-\u9fff]*(?:'[a-z]+)?"
)
_NUMBERED = re.compile(r"(?:([a-z]+) #?|#)(\d+)")
_SUFFIX = re.compile(r"(?<=...)(?:ations?|ments?|ings?|ions?|ers?|ies|ied|ed|es|(?<![su])s)$")
_ENDING = re.compile(r"(?<=...)(?:ate?|e|y)$")
_DOUBLED = re.compile(r"(?<=..(.))\1$")


def _stem(word: str) -> str:
    return _DOUBLED.sub("", _ENDING.sub("", _SUFFIX.sub("", word)))


_FUNCTION_WORDS = frozenset(words.FUNCTION_WORDS.split())
_EMPTY_STEMS = frozenset(map(_stem, words.PROMISING_WORDS.split()))
_SYNONYMS = {word: _stem(head) for head, rest in words.SYNONYMS.items() for word in rest.split()}


def _term(word: str) -> str | None:
    if len(word) < 2 or word in _FUNCTION_WORDS:
        return None
    if synonym := _SYNONYMS.get(word) or _SYNONYMS.get(word.removesuffix("s")):
        return synonym
    stem = _stem(word)
    return None if stem in _EMPTY_STEMS else stem


def plain(text: str) -> str:
    """The form that the word lists are matched against."""
    return text.lower().replace("’", "'")


@lru_cache(maxsize=20_000)
def _token_terms(token: str) -> tuple[str | None, ...]:
    if thing := _NUMBERED.fullmatch(token):
        return _term(thing[1] or ""), f"#{thing[2]}"
    if not "\u4e00" <= token[0] <= "\u9fff":
        return (None if token.endswith("n't") else _term(token.partition("'")[0]),)
    # Chinese is written without spaces, and most of its words have two characters.
    found: list[str | None] = []
    for run in words.CHINESE_FILLER.split(token):
        found += [*(run[start : start + 2] for start in range(len(run) - 1)), None]
    return tuple(found)


def ordered_terms(text: str) -> Iterator[str | None]:
    """The terms in order, with None for each word that is none. A numbered thing is "#12"."""
    return chain.from_iterable(map(_token_terms, _TOKEN.findall(plain(text))))


@lru_cache(maxsize=1024)
def terms(text: str) -> Terms:
    return frozenset(filter(None, ordered_terms(text)))


def numbered(found: Terms) -> Terms:
    return frozenset(term for term in found if term.startswith("#"))


@lru_cache(maxsize=512)
def qualifiers(text: str) -> dict[str, set[str]]:
    """For each term, those that stand right before it: {"deploy": {"staging"}}."""
    found: dict[str, set[str]] = {}
    for phrase in re.split(r"[,.:;!?()\n]", text):
        sequence = ordered_terms(phrase)
        for before, term in pairwise(sequence):
            if before and term:
                found.setdefault(term, set()).add(before)
    return found


WORKERS = terms(words.WORKERS)
