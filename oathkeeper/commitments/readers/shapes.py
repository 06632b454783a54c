"""Other programs' JSON, checked so that an error names the field."""

import json
import math
import re
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
)

from oathkeeper.commitments.transcript import BadTranscript
from oathkeeper.model.shapes import Shape

_JSON_START = re.compile(r'^[ \t]*(?:\{\s*["}]|\[\s*[{\]])', re.M)
_SPACE = re.compile(r"\s*(?:```\s*\Z)?")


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
