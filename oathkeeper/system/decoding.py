"""From the bytes of a file that a person saved, in whatever encoding, to its text."""


def decode(content: bytes) -> str:
    """Raises `UnicodeError` if the bytes are not text."""
    import chardet  # Slow to load, and most commands read no such file.

    # By default chardet sees only the start of a file, and calls it ASCII if the first accent comes later.
    encoding = chardet.detect(content, max_bytes=len(content) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise UnicodeError("it is not text")
    return content.decode(encoding)
