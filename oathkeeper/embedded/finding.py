"""Detection alone."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from oathkeeper.config import Settings, parse_settings
from oathkeeper.detect import detect
from oathkeeper.model.errors import OathkeeperError


@dataclass(frozen=True)
class Promise:
    text: str
    trigger: Literal["time", "event", "open", "now"]
    score: float
    due_at: datetime | None
    """None unless the trigger is "time"."""


def find_promises(
    text: str, *, now: datetime | None = None, settings: Mapping[str, Any] | None = None
) -> list[Promise]:
    """The promises in an agent's message. Reads no settings file, stores nothing and calls no model.

    `settings` has the keys of config.json. "At 9" is read in their zone, or else in that of `now`.
    """
    if not isinstance(text, str):
        raise OathkeeperError('`text` should be a str; pass "" for a message that has none.')
    if not isinstance(now, datetime | None):
        raise OathkeeperError("`now` should be a datetime.")
    chosen = given_settings({**(settings or {}), "llmConfirm": False})
    now = now or datetime.now(chosen.zone)
    if now.tzinfo is None:
        now = now.replace(tzinfo=chosen.zone)
    found = detect(text, now=now.astimezone(chosen.zone) if chosen.timezone else now, settings=chosen)
    return [Promise(each.text, each.trigger.value, each.score, each.due_at) for each in found.promises]


def given_settings(settings: Mapping[str, Any]) -> Settings:
    """Any warning points at the line that called our caller."""
    parsed = parse_settings(dict(settings), "settings")
    for warning in parsed.warnings():
        warnings.warn(warning, stacklevel=3)
    return parsed
