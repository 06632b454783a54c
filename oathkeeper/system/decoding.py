"""From the bytes of a file that a person saved, in whatever encoding, to its text."""

import re


def decode(content: bytes) -> str:
    """Raises `UnicodeError` if the bytes are not text."""
    if re.fullmatch(rb"[\t\n\r -~]*", content):
        return content.decode()  # Nothing to find out, and loading chardet would slow every command by half.
    import chardet

    # By default chardet sees only the start of a file, and calls it ASCII if the first accent comes later.
    encoding = chardet.detect(content, max_bytes=len(content) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise UnicodeError("it is not text")
    return content.decode(encoding)
