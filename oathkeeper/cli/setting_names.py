"""Settings by the names and in the forms that people type, and as they may be shown."""

import difflib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, get_args, get_origin

from pydantic import TypeAdapter
from pydantic.alias_generators import to_camel

from oathkeeper.config import Section, Settings
from oathkeeper.keeper.saving import Place
from oathkeeper.model.errors import NotFound
from oathkeeper.model.text import one_line

HIDDEN = "**********"
_SWITCHES = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


def names() -> list[str]:
    return [".".join(place) for place, _ in _settings(Settings)]


def find(name: str) -> tuple[Place, Any]:
    """Where a setting lives, and its type. `retry.backoff_seconds` finds `retry.backoffSeconds`."""
    known = {_fold(".".join(place)): (place, kind) for place, kind in _settings(Settings)}
    if _fold(name) in known:
        return known[_fold(name)]
    table, _, member = name.partition(".")
    place, kind = known.get(_fold(table), ((), None))
    if member and get_origin(kind) is dict:
        return (*place, member), get_args(kind)[1]
    nearest = known[difflib.get_close_matches(_fold(name), known, 1, cutoff=0)[0]][0]
    raise NotFound(
        f'There is no setting "{one_line(name, 60)}"; the nearest is "{".".join(nearest)}", '
        "and `oathkeeper config` shows them all."
    )


def read_value(text: str, kind: Any) -> object:
    """The first reading of the text that has the setting's type; else one that makes a fitting error."""
    items = [text] if "://" in text else text.split(",")  # A URL may hold commas.
    readings: list[object] = [text]
    if not text.lstrip().startswith("["):
        readings.append([item.strip() for item in items if item.strip()])
    if text.strip().lower() in _SWITCHES:
        readings.append(_SWITCHES[text.strip().lower()])
    with suppress(ValueError, RecursionError):
        readings.insert(0, json.loads(text))
    for reading in readings:
        with suppress(ValueError):
            TypeAdapter(kind).validate_json(json.dumps(reading), strict=True)
            return reading
    return readings[0]


def check_keys(name: str, value: object) -> None:
    """A whole section, given as JSON, may hold a misspelt key too."""
    if isinstance(value, dict):
        for place, _ in flattened(value):
            find(".".join((name, *place)))


def shown(section: Section) -> dict[str, Any]:
    """The values in force, with no secret. Unknown keys are left out, as one may be a misspelt secret."""
    dumped = section.model_dump(mode="json", warnings=False)
    values = {}
    for name in type(section).model_fields:
        value = getattr(section, name)
        values[to_camel(name)] = shown(value) if isinstance(value, Section) else _masked(dumped[name])
    return values


def value_at(values: Any, place: Place) -> Any:
    for key in place:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def flattened(values: dict[str, Any], prefix: Place = ()) -> Iterator[tuple[Place, Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield from flattened(value, (*prefix, key))
        else:
            yield (*prefix, key), value


def _settings(section: type[Section], prefix: Place = ()) -> Iterator[tuple[Place, Any]]:
    for name, field in section.model_fields.items():
        place = (*prefix, to_camel(name))
        yield place, field.annotation
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Section):
                yield from _settings(kind, place)


def _fold(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).lower()


def _masked(value: Any) -> Any:
    if isinstance(value, list):
        return [_masked(each) for each in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if not (isinstance(value, str) and "://" in value):
        return value
    # A password may hold any character, a token may stand in for the user, and a query may hold either.
    value = re.sub(r"(://(?:[^:/@]*:)?).*@", rf"\g<1>{HIDDEN}@", value, flags=re.DOTALL)
    return re.sub(r"([?&#][^=&]*=)[^&]*", rf"\g<1>{HIDDEN}", value)
