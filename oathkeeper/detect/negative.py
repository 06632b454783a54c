"""Stage 0: text that is too short, or too much like code, to be worth judging.

Both rules look at prose, after code has been stripped. A time or a wait excuses either one.
"""

import re

_SHORTEST = 15
_MOST_SYNTAX = 0.05
_SYNTAX = re.compile(r"[{}\[\]<>=\\]|;(?! \w)|\((?<=\w\()|\(\)|&&|\|\|")
_COMMENT = re.compile(r" (?://|/\*|# |-- )")


def is_short(prose: str) -> bool:
    # Counted in bytes, since a Chinese character says about as much as three letters.
    return len(prose) < _SHORTEST and len(prose.encode()) < _SHORTEST


def is_code(sentence: str) -> bool:
    return len(_SYNTAX.findall(sentence)) > _MOST_SYNTAX * len(sentence)


def is_comment(lead: str) -> bool:
    """Whether the words that follow `lead` stand in a comment of unfenced code."""
    comment = _COMMENT.search(f" {lead}")
    return bool(comment and ("/" in comment[0] or _SYNTAX.search(lead)))
