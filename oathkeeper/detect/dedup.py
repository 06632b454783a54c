"""Stage 3: whether two wordings are one promise."""

import re
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import fuzz

from oathkeeper.lang.due import without_times

LONGEST = 1000
SAME_WORD = 85
# How much of the shorter subject, and of the longer, the two must share. Strict, because a promise that is
# wrongly merged is lost, while one that is wrongly kept apart costs a spare wake at most.
SHARE_OF_SHORTER, SHARE_OF_LONGER = 0.8, 0.4

# What any promise may say, whatever it is about.
_STOCK_TEXT = """
a an the this that these those it its them they there here i me my we us our you your user ll m s re ve d t
will shall would can should am is are was be been being do does did have has had get gets got going gonna
let know tell update ping notify inform message report back circle follow come return keep posted touch
share send give post check look see take verify confirm review watch monitor wait waiting checking eye and
or but so then as if when once after before until while whether how what to of on in at by for from with
about into up out over again still just now soon shortly later moment bit ok okay sure right away done ready
finish finishes finished complete completes completed ends lands goes went running result results status
outcome progress yet not no more please also all any anything something
"""
_STOCK = frozenset(_STOCK_TEXT.split())
_STOCK_CHINESE = re.compile(
    "告诉|通知|回复|汇报|反馈|同步|完成|结束|结果|稍后|马上|之后|以后|第1时间|检查|查看|确认|一下|一旦|继续|等待|"
    "[我你您们会将再就的了后等把给在看好完发和并一到来去]"
)
_WORD = re.compile(r"[\u4e00-\u9fff]+|[^\W\u4e00-\u9fff]+(?:[./:-][^\W\u4e00-\u9fff]+)*")
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-Z][a-z]+\b|(?<=[\u4e00-\u9fff])[A-Z][a-z]+")
_PRONOUN_ONE = re.compile(r"(?i)\b(this|that|each|which|the(?: \w+)?) one\b")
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
    text = _PRONOUN_ONE.sub(r"\1", text[:LONGEST])
    words = frozenset(_WORD.findall(without_times(text)))
    code = {each.lower() for each in _CODE.findall(text)}
    numbers = frozenset(word for word in words if word.replace(".", "").isdigit())
    return _Wording(
        numbers=numbers,
        identifiers=frozenset(word for word in words - numbers if word in code or _IDENTIFIER.search(word)),
        names=words.intersection(name.lower() for name in _CAPITALISED.findall(text)) - _STOCK,
        words=words,
        subject=frozenset(term for word in words - _STOCK for term in _terms(word)),
    )


def _terms(word: str) -> list[str]:
    """A word without its ending. Chinese has no spaces, so there each pair of characters is a term."""
    if "\u4e00" <= word[0] <= "\u9fff":
        runs = _STOCK_CHINESE.split(word)
        return [run[start : start + 2] for run in runs if run for start in range(max(1, len(run) - 1))]
    return [re.sub(r"(?<=\w{3})(?:ing|ment|ed|es|e|s)$", "", word)]
