"""What an agent says in its own voice: a message without its code, quotations and Markdown."""

import re

_NOT_PROSE = re.compile(r'(?ms)^ *```.*?(?:^ *```|\Z)|^ *>[^\n]*|"[^"\n]{20,400}"|[*`]')
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")


def prose(text: str) -> str:
    """What is left after code, quotations and Markdown are stripped."""
    return _NOT_PROSE.sub("", text.replace("’", "'")).strip()


def sentences(text: str) -> list[str]:
    """The sentences of a text that `prose` has stripped."""
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]
