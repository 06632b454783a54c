"""Changing `config.json`: checked first, written atomically, and with every other key left as it was."""

import copy
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from filelock import FileLock, Timeout

from oathkeeper.config import parse_settings, read_document
from oathkeeper.model.errors import SettingsError
from oathkeeper.system.files import private_folder, write_atomically
from oathkeeper.system.home import Home

Place = tuple[str, ...]
"""The keys that lead to a value: ("retry", "retries")."""

REFUSED = "Not saved"


def save(home: Home, changes: Mapping[Place, object]) -> list[str]:
    """Sets each value, or removes it where it is None. Returns what is still wrong with the file.

    A change that would spoil a good file is refused. A file that is bad already can be mended key by key.
    """
    with _locked(home):
        before = read_document(home.config_file)
        after = copy.deepcopy(before)
        for place, value in changes.items():
            _put(after, place, value)
        touched = {place[0] for place, value in changes.items() if value is not None}
        parse_settings({key: after[key] for key in touched & after.keys()}, REFUSED)
        fault = _fault(home, after, home.config_file)
        if fault and not _fault(home, before, home.config_file):
            raise SettingsError(_fault(home, after, REFUSED))
        if json.dumps(after) != json.dumps(before):  # To Python, 1 equals true.
            text = json.dumps(after, indent=2, ensure_ascii=False) + "\n"
            # People keep this file among their dotfiles, so a link to it must stay a link.
            write_atomically(home.config_file.resolve(), text.encode(errors="backslashreplace"))
    return [fault] if fault else []


def _put(section: dict[str, Any], place: Place, value: object) -> None:
    key, rest = place[0], place[1:]
    if rest:
        inner = section[key] if isinstance(section.get(key), dict) else {}
        _put(inner, rest, value)
        value = inner or None
    if value is None:
        section.pop(key, None)
    else:
        section[key] = value


def _fault(home: Home, document: dict[str, Any], source: object) -> str | None:
    try:
        settings = parse_settings(document, source)
        if settings.llm_confirm or settings.llm_dedup:
            from oathkeeper.keeper.judge import require_classifier
            from oathkeeper.runtimes import registry

            require_classifier(settings, registry.offline(home, settings).values(), source)
    except SettingsError as error:
        return str(error)
    return None


@contextmanager
def _locked(home: Home) -> Iterator[None]:
    try:
        with FileLock(private_folder(home.state_dir / "locks") / "settings", mode=0o600, timeout=10):
            yield
    except Timeout:
        raise SettingsError("Another process is changing the settings; try again.") from None
