"""How much is read of a file, and its text."""

import re

from oathkeeper.commitments.transcript import BadTranscript
from oathkeeper.model.text import printable
from oathkeeper.system.decoding import decode

MAX_BYTES = 200_000_000

_LINE_BREAK = re.compile(r"\r{1,2}\n|\r")


def check_size(size: int, what: str = "is") -> None:
    if size > MAX_BYTES:
        raise BadTranscript(
            f"{what} {-(-size // 10**6):,} MB, over the limit of 200 MB; split it into parts."
        )


def text_of(content: bytes) -> str:
    """The text, with plain line feeds and without colour codes or other controls."""
    try:
        text = decode(content)
    except UnicodeError:
        raise BadTranscript(
            "is not a text file, or is damaged; export the transcript again as text."
        ) from None
    return printable(_LINE_BREAK.sub("\n", text.replace("\t", "  ").replace("\ufeff", "")))
