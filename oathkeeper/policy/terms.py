"""What a text is about: its content words, reduced so that two wordings of one subject overlap."""

import re
from functools import lru_cache
from itertools import pairwise

from oathkeeper.policy import words

Terms = frozenset[str]

_TOKEN = re.compile(
    r"(?:#|\b(?:pr|mr|issue|ticket|order|invoice|task|phase|step|job|run|build|batch|item) #?)(?P<id>\d+)\b"
    r"|(?P<chinese>[\u4e00-\u9fff]+)|(?P<word>[^\W\d_\u4e00-\u9fff][^\W_\u4e00-\u9fff]*)(?:'[a-z]+)?"
)
_SUFFIX = re.compile(r"(?<=...)(?:ations?|ments?|ings?|ions?|ers?|ies|ied|ed|es|(?<![su])s)$")
_ENDING = re.compile(r"(?<=...)(?:ate?|e|y)$")
_DOUBLED = re.compile(r"(?<=..(.))\1$")


def _stem(word: str) -> str:
    return _DOUBLED.sub("", _ENDING.sub("", _SUFFIX.sub("", word)))


_FUNCTION_WORDS = frozenset(words.FUNCTION_WORDS.split())
_EMPTY_STEMS = frozenset(map(_stem, words.PROMISING_WORDS.split()))
_SYNONYMS = {word: _stem(head) for head, rest in words.SYNONYMS.items() for word in rest.split()}


@lru_cache(maxsize=20_000)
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


def ordered_terms(text: str) -> list[str | None]:
    """The terms in order, with None for each word that is none. A numbered thing is "#12"."""
    found: list[str | None] = []
    for token in _TOKEN.finditer(plain(text)):
        if token["id"]:
            found += [_term(token[0].partition(" ")[0]) if " " in token[0] else None, f"#{token['id']}"]
        elif token["word"]:
            found.append(None if token[0].endswith("n't") else _term(token["word"]))
        else:
            # Chinese is written without spaces, and most of its words have two characters.
            for run in words.CHINESE_FILLER.split(token["chinese"]):
                found += [*(run[start : start + 2] for start in range(len(run) - 1)), None]
    return found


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
