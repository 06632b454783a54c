"""Who speaks on a row, where the layout alone does not say."""

import re
from collections import Counter
from collections.abc import Iterable

from oathkeeper.commitments import names
from oathkeeper.commitments.transcript import Speaker
from oathkeeper.commitments.vocabulary import any_of

NOBODY = Speaker()

_PREFIX = re.compile(
    r"(?:\[(?P<boxed>[^\]]{1,200})\] ?|(?P<bare>(?:\([^()]{1,80}\)|\[[^\[\]]{1,80}\]|[^:：]){1,200}+))"
    r"(?::(?!//|(?<=\d:)\d)|：)\s*(?P<said>.*)"
)
_REMARK = re.compile(r"\s*[(\[][^()\[\]]*[)\]]")
_AFFILIATION = re.compile(r"\s*\|.*| [-–/@] .*")
_PUNCTUATION = re.compile(r'[!?;"=<>{}。，！？]|\d[:.]\d')
_PARTICLE = re.compile(any_of("particle"), re.I)
_PROSE = re.compile(rf"^{any_of('aside')}$|\b{any_of('of_a_clause')}\b", re.I)
_OF_A_SENTENCE = re.compile(rf"(?<![\w-]){any_of('of_a_sentence')}(?![\w-])", re.I)
_OF_A_HEADING = re.compile(rf"\b{any_of('of_a_heading')}\b", re.I)


def prefix(text: str) -> tuple[str, str]:
    """What stands before a colon as a name would, and the rest. The first is empty if nothing does."""
    found = _PREFIX.match(text)
    return ((found["boxed"] or found["bare"]).strip(), found["said"]) if found else ("", text)


def cast(labels: Iterable[str], *, expected: bool = False) -> dict[str, Speaker]:
    """The speakers among a file's would-be names.

    What is plainly part of a sentence is left out. What could be either is `NOBODY`, so that its words go
    to no one else. With `expected`, the layout has a name in that place, however odd.
    """
    counts = Counter(labels)
    seen: Counter[str] = Counter()
    for label, count in counts.items():
        seen[names.fold(label)] += count
    bare = {label: _bare(label) for label in counts if label}
    return {
        label: Speaker.called(label) if expected or _is_name(name, seen[names.fold(label)] > 1) else NOBODY
        for label, name in bare.items()
        if not _PROSE.search(name.replace("’", "'"))
    }


def _bare(label: str) -> str:
    return _AFFILIATION.sub("", _REMARK.sub("", label)).strip() or label


def _is_name(bare: str, recurs: bool) -> bool:
    if names.is_label(bare) or (names.is_contact(bare) and not re.search(r"[a-z] [a-z]", bare, re.I)):
        return True
    words = [word for word in bare.split() if not _PARTICLE.fullmatch(word)] or bare.split()
    if _PUNCTUATION.search(bare) or not any(map(str.isalpha, bare)):
        return False
    lower = [word[0].islower() for word in words]
    full_name = len(words) > 1 and not any(lower)
    # A "Meeting Room" that keeps coming back speaks. A "Meeting Date" does not.
    if _OF_A_HEADING.search(bare):
        return full_name and recurs
    if recurs or not names.is_name(bare) or (full_name and len(words) <= 5):
        return True
    return (len(words) == 1 or (all(lower) and len(words) <= 3)) and not _OF_A_SENTENCE.search(bare)
