"""How much is read of a file, and its text."""

import re

from oathkeeper.commitments.transcript import BadTranscript
from oathkeeper.model.text import printable
from oathkeeper.system.decoding import decode

MAX_BYTES = 200_000_000

_LINE_BREAK = re.compile(r"\r{1,2}\n|[\r\u2028]")
_DIRECTION_MARK = re.compile("[\ufeff\u200e\u200f\u061c]")
_NOT_READ = {
    b"%PDF-": "a PDF",
    b"{\\rtf": "RTF",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Word file",
    b"<!doctype html": "a web page",
    b"<html": "a web page",
}


def check_size(size: int, what: str = "is") -> None:
    if size > MAX_BYTES:
        raise BadTranscript(
            f"{what} {-(-size // 10**6):,} MB, over the limit of 200 MB; split it into parts."
        )


def text_of(content: bytes) -> str:
    """The text, with plain line feeds and without colour codes or other controls."""
    for start, kind in _NOT_READ.items():
        if content[:100].lstrip(b"\xef\xbb\xbf \r\n").lower().startswith(start.lower()):
            raise BadTranscript(f"is {kind}, which is not read; save it as plain text or as .docx.")
    try:
        text = decode(content)
    except UnicodeError:
        raise BadTranscript(
            "is not a text file, or is damaged; export the transcript again as text."
        ) from None
    return printable(_LINE_BREAK.sub("\n", _DIRECTION_MARK.sub("", text).replace("\t", "  ")))


def is_unicode(content: bytes) -> bool:
    """If not, its encoding was guessed, and the guess may be wrong."""
    return b"\0" in content[:1000] or content.decode(errors="ignore").encode() == content
