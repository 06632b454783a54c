"""Which Letta server to watch: from the settings, the environment or `oath-env.json`."""

import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from oathkeeper.config import Settings, parse_settings, read_document
from oathkeeper.model.errors import SettingsError

if TYPE_CHECKING:
    from oathkeeper.runtimes.letta.api import Api

NOT_SET_UP = 'No Letta server is set; put its URL in LETTA_BASE_URL or in the setting "letta.baseUrl".'


@dataclass(frozen=True)
class Address:
    url: str
    key: str | None = field(repr=False)
    agent_ids: tuple[str, ...]
    """Empty means all, here and in `conversation_ids`."""
    conversation_ids: tuple[str, ...]


def find_address(settings: Settings) -> Address | None:
    chosen = settings.letta
    env_file = Path.home() / ".letta" / "extensions" / "oath-env.json"
    sources = [_variables(os.environ, "the environment"), _variables(read_document(env_file), env_file)]
    urls = [chosen.base_url and _root(chosen.base_url), *(each.get("BASE_URL") for each in sources)]
    url = next(filter(None, urls), None)
    if url is None:
        return None
    # A key or an id that was written down for one server is not for another.
    values: dict[str, str] = {}
    for source in sources:
        if source.get("BASE_URL", url) == url:
            values = source | values
    if chosen.agent_ids or chosen.conversation_ids:
        agents, conversations = chosen.agent_ids, chosen.conversation_ids
    else:
        agents, conversations = (values.get(name, "").split() for name in ("AGENT_ID", "CONVERSATION_ID"))
    return Address(url, values.get("API_KEY"), tuple(agents), tuple(conversations))


def connect(settings: Settings, timeout: float | None = None) -> "closing[Api]":
    from oathkeeper.runtimes.letta.api import Api

    if not (address := find_address(settings)):
        raise SettingsError(NOT_SET_UP)
    return closing(Api(address, timeout or settings.retry.timeout_seconds))


def _variables(source: Mapping[str, object], place: object) -> dict[str, str]:
    found = {}
    for name in ("BASE_URL", "API_KEY", "AGENT_ID", "CONVERSATION_ID"):
        value = source.get(f"LETTA_{name}") or ""
        if not isinstance(value, str) or not (value.isascii() and value.strip().isprintable()):
            raise SettingsError(f"LETTA_{name} in {place} should be one line of plain text.")
        if value.strip().lower() not in ("", "unset"):
            found[name] = value.strip()
    if url := found.get("BASE_URL"):
        try:
            parse_settings({"letta": {"baseUrl": url}}, place)
        except SettingsError:
            raise SettingsError(f"LETTA_BASE_URL in {place} should be an http:// or https:// URL.") from None
        found["BASE_URL"] = _root(url)
    return found


def _root(url: str) -> str:
    return url.rstrip("/").removesuffix("/v1")
