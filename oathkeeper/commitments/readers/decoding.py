"""From bytes, however they were saved, to text and to checked JSON."""

import codecs
import json
import math
import re
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from oathkeeper.commitments.transcript import BadTranscript
from oathkeeper.model.text import printable

MAX_BYTES = 200_000_000

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
]
_LINE_BREAK = re.compile(r"\r{1,2}\n|\r")
_JSON_START = re.compile(r'^[ \t]*(?:\{\s*["}]|\[\s*[{\]])', re.M)
_SPACE = re.compile(r"\s*(?:```\s*\Z)?")


def check_size(size: int, what: str = "is") -> None:
    if size > MAX_BYTES:
        raise BadTranscript(
            f"{what} {-(-size // 10**6):,} MB, over the limit of 200 MB; split it into parts."
        )


def decode(content: bytes) -> str:
    """The text, with plain line feeds and without colour codes or other controls."""
    marked = next((encoding for mark, encoding in _MARKS if content.startswith(mark)), None)
    encoding = marked or _unmarked_utf16(content) or "utf-8"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8":
            line = content[: error.start].decode(encoding, "ignore").count("\n") + 1
            raise BadTranscript("the text is damaged or cut short here; export it again.", line) from None
        # Byte by byte, so that a UTF-8 file with a pasted Windows-1252 line keeps all its accents.
        text = content.decode("utf-8", "oathkeeper-cp1252")
    if text.count("\0") > 3 + len(text) // 1000:
        raise BadTranscript("is not a text file; export the transcript as text, WebVTT, SRT or JSON.")
    return printable(_LINE_BREAK.sub("\n", text.replace("\t", "  ").replace("\ufeff", "")))


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("oathkeeper-cp1252", _as_cp1252)


def _unmarked_utf16(content: bytes) -> str | None:
    head = content[:2000]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def json_values(text: str) -> list[Any] | None:
    """The JSON values of a file, which may have a title above them. None if it is not JSON."""
    found = _JSON_START.search(text, 0, 2000)
    if not found or len(text[: found.start()].split("\n", 12)) > 12:
        return None
    values, position, decoder = [], found.start(), json.JSONDecoder(strict=False)
    try:
        while (space := _SPACE.match(text, position)) and space.end() < len(text):
            value, position = decoder.raw_decode(text, space.end())
            values.append(value)
    except json.JSONDecodeError as error:
        raise BadTranscript(f"not valid JSON ({error.msg}); export it again.", error.lineno) from None
    except (RecursionError, ValueError):
        raise BadTranscript("this JSON is nested too deeply or holds an endless number.") from None
    return values


def _plausible(time: datetime) -> datetime:
    if not 1970 <= time.year <= 2200:
        raise ValueError("should be a time between 1970 and 2200")
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _nan_is_none(value: object) -> object:
    """WhisperX writes NaN for what it could not align."""
    return None if isinstance(value, float) and math.isnan(value) else value


Time = Annotated[datetime, AfterValidator(_plausible)]
Seconds = Annotated[Annotated[float, Field(gt=-1e8, lt=1e8)] | None, BeforeValidator(_nan_is_none)]


class Shape(BaseModel):
    """A part of somebody else's JSON, where null means the same as absent."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, value: object) -> object:
        if isinstance(value, dict):
            return {key: each for key, each in value.items() if each is not None}
        return value


S = TypeVar("S", bound=Shape)


def checked(shape: type[S], value: object, place: str = "") -> S:
    """The error names the field and never quotes it."""
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        fault = error.errors()[0]
        path = place + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
        expected = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        expected = {"missing": "is missing", "model_type": "should be an object"}.get(fault["type"], expected)
        raise BadTranscript(f"{path.lstrip('.') or 'the JSON'} {expected}.") from None
