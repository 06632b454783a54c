"""Keeps the words of agents and people inert and bounded."""

import json
import re
from typing import Any

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
# Control characters other than the line feed, direction overrides, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def parse_json(content: bytes) -> Any:
    """JSON from another program, as text that can be stored. Raises `ValueError`.

    JavaScript that cuts a string through an emoji leaves half a surrogate pair, which UTF-8 cannot hold.
    """
    text = content.decode(json.detect_encoding(content), "replace")
    try:
        value = json.loads(text, strict=False)
        if _SURROGATE_ESCAPE.search(text):
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return value


def printable(text: str) -> str:
    """The text with its lines, and with nothing that a terminal would obey."""
    return _UNPRINTABLE.sub(" ", _ESCAPE_SEQUENCE.sub("", text))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def one_line(text: str, limit: int) -> str:
    """The text as one printable line of at most `limit` characters."""
    return clip(" ".join(printable(text).split()), limit)


def span(seconds: float) -> str:
    """A length of time as people say it: "20 s", "5 min", "2 h 30 min", "3 days"."""
    if round(seconds) < 90:
        return f"{round(seconds)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 48:
        return f"{round(hours / 24)} days"
    return " ".join(f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)
