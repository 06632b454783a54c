"""Whom a sentence is spoken to, if it says so: "Tom, I'll get you the keys."."""

import re
from collections.abc import Sequence

from oathkeeper.commitments import names
from oathkeeper.commitments.speech import folded, says
from oathkeeper.commitments.spoken import spoken_rules
from oathkeeper.commitments.transcript import Speaker

_PAUSE = re.compile(r"[,，、]| [-–—] ")
_MENTION = re.compile(r"@(\w+)")
_LONGEST = 40


def addressees(sentence: str, others: Sequence[Speaker]) -> list[Speaker] | None:
    """Those of `others` whom it may mean. Empty if it means someone else, and None if it names no one."""
    parts = [
        each.strip()
        for each in _PAUSE.split(_MENTION.sub(r"\1,", sentence, 1) if sentence[:1] == "@" else sentence)
    ]
    if len(parts) < 2:
        return None
    rules = spoken_rules(folded(sentence))[0]
    bare = [rules["beside_a_name"].sub("", folded(each)).strip(" .!") for each in parts]
    said = [index for index, each in enumerate(bare) if each]
    if len(said) < 2:
        return None
    first, second, last = said[0], said[1], said[-1]
    # "Tom, Lena and I will…" and "I'll ask Lena, Tom" are lists.
    opens = not _called(bare[second].split()[0], others)
    closes = not _called(bare[said[-2]].split()[-1], others)
    for index in [first] * opens + [last] * closes:
        if found := _called(bare[index], others):
            return found
    stranger = (
        opens and rules["may_be_a_name"].fullmatch(bare[first]) and bare[first] not in rules.language.common
    )
    return [] if stranger and bare[first].title() in parts[first] and says(sentence, "listener") else None


def _called(words: str, others: Sequence[Speaker]) -> list[Speaker]:
    asked = names.words(words) if len(words) <= _LONGEST else None
    return [each for each in others if asked and each.name and asked <= names.words(each.name)]
