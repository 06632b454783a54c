"""Comparing people's names, and telling a name from a label, an address or a number."""

import re
import unicodedata

from oathkeeper.commitments.vocabulary import any_of
from oathkeeper.model.text import one_line

# Letters with a stroke, and the like, have no decomposition to take the accent from.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "'": "", "’": ""})
_ACCENT = re.compile("[\u0300-\u036f]")
_SEPARATOR = re.compile(r"[\s!-/:-@\[-`{-~\u2010-\u2027]+")
_LABEL = re.compile(rf"{any_of('voice')} ?(?:\d+| [a-z])")
_NOBODY = re.compile(rf"{any_of('nobody')}(?: \d+)?|")
_SELF = re.compile(any_of("myself"))
_ADDRESS = re.compile(
    rf"\S@|@ ?\S*\.|://|\bwww\.|(?:\d[\W_]{{0,2}}){{7}}|\b{any_of('at_sign')} \w+ {any_of('dot')} \w", re.I
)
_PRONOUNS = re.compile(rf"\s*\({any_of('pronoun')}\s*/[^()]*\)", re.I)


def fold(text: str) -> str:
    """The words of a text without case, accents or punctuation."""
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())).translate(_PLAIN)
    return _SEPARATOR.sub(" ", bare).strip()


def words(name: str) -> set[str]:
    return set(fold(name).split())


def tidy(name: str) -> str:
    """A speaker's name as it is shown. One that is all in one case gets capitals, unless it is a handle."""
    name = _PRONOUNS.sub("", one_line(name, 80))
    if not is_name(name) or re.search(r"[\d@]", name):
        return name
    return name.title() if name.islower() or (name.isupper() and len(name) > 2) else name


def is_label(name: str) -> bool:
    """True for a voice that diarization numbered: SPEAKER_01, Speaker B."""
    return bool(_LABEL.fullmatch(fold(name)))


def is_self(name: str) -> bool:
    """True for what a recorder calls its own user."""
    return bool(_SELF.fullmatch(fold(name)))


def is_contact(text: str) -> bool:
    """True for what looks like an address or a phone number."""
    return bool(_ADDRESS.search(text))


def is_name(name: str) -> bool:
    """False for placeholders, addresses and numbers, none of which may name a person."""
    if is_label(name) or is_self(name) or _NOBODY.fullmatch(fold(name)) or is_contact(name):
        return False
    return any(character.isalpha() for character in name)


def matches(query: str, name: str) -> bool:
    """True if every word of one is in the other."""
    asked, known = words(query), words(name)
    return bool(asked and known) and (asked <= known or known <= asked)
