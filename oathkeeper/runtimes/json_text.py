"""Changing one value in a JSON text, and leaving every other character as the person wrote it."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Place = Sequence[str | int]
"""The keys and indexes that lead to a value."""

_GAP = re.compile(r"[\s,:\ufeff]*")
_DECODER = json.JSONDecoder()


class _Child(NamedTuple):
    name: str | int
    start: int
    value_start: int
    end: int


def load(text: str) -> dict[str, Any]:
    """Raises `ValueError` unless the text is one object, or blank."""
    try:
        document = json.loads(text.removeprefix("\ufeff")) if text.strip("\ufeff \t\r\n") else {}
    except json.JSONDecodeError as error:
        raise ValueError(
            f"line {error.lineno}, column {error.colno} is not valid JSON ({error.msg})"
        ) from None
    if not isinstance(document, dict):
        raise ValueError("it does not hold a JSON object")
    return document


def put(text: str, place: Place, value: object) -> str:
    """Sets the value, and makes the containers that lead to it. An index past the end appends."""
    if not text.strip("\ufeff \t\r\n"):
        text = "{}\n"
    start = _skip(text, 0)
    for depth, name in enumerate(place):
        children = _children(text, start)
        found = _named(children, name)
        if found is None:
            for inner in reversed(place[depth + 1 :]):
                value = {inner: value} if isinstance(inner, str) else [value]
            return _append(text, start, children, name, value)
        start, end = found.value_start, found.end
    return text[:start] + _render(text, value, _margin(text, start)) + text[end:]


def drop(text: str, place: Place) -> str:
    """Removes the value, and each container that this leaves empty, short of the outermost."""
    start, cut = _skip(text, 0), (0, 0)
    for depth, name in enumerate(place):
        children = _children(text, start)
        found = _named(children, name)
        assert found, place
        index = children.index(found)
        if index:
            cut = children[index - 1].end, found.end
        elif len(children) > 1:
            cut = found.start, children[1].start
        elif depth == 0:
            cut = start + 1, _skip(text, found.end)
        start = found.value_start
    return text[: cut[0]] + text[cut[1] :]


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _children(text: str, start: int) -> list[_Child]:
    children: list[_Child] = []
    position = _skip(text, start + 1)
    while text[position] not in "]}":
        name, value_start = len(children), position
        if text[start] == "{":
            name, after_name = _DECODER.raw_decode(text, position)
            value_start = _skip(text, after_name)
        end = _DECODER.raw_decode(text, value_start)[1]
        children.append(_Child(name, position, value_start, end))
        position = _skip(text, end)
    return children


def _named(children: list[_Child], name: str | int) -> _Child | None:
    """Of two keys that are the same, parsers keep the last."""
    return next((child for child in reversed(children) if child.name == name), None)


def _append(text: str, start: int, children: list[_Child], name: str | int, value: object) -> str:
    key = f"{json.dumps(name)}: " if isinstance(name, str) else ""
    if not children:
        outer = _margin(text, start)
        margin = outer + _step(text)
        inside = f"{_newline(text)}{margin}{key}{_render(text, value, margin)}{_newline(text)}{outer}"
        return text[: start + 1] + inside + text[_skip(text, start + 1) :]
    last = children[-1]
    if "\n" in text[start : children[0].start]:
        margin = _margin(text, children[0].start)
        added = f",{_newline(text)}{margin}{key}{_render(text, value, margin)}"
    else:
        added = f", {key}{json.dumps(value)}"
    return text[: last.end] + added + text[last.end :]


def _render(text: str, value: object, margin: str) -> str:
    return json.dumps(value, indent=_step(text)).replace("\n", _newline(text) + margin)


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _step(text: str) -> str:
    indented = re.search(r'\n([ \t]+)"', text)
    return indented[1] if indented else "  "


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
