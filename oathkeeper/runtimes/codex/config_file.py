"""Our MCP server in the text of Codex's config.toml."""

import re
import tomllib
from typing import Any

from oathkeeper.runtimes.install.hooks_file import SERVER, is_our_server

TABLE = "mcp_servers"
_HEADER = re.compile(rf"(?m)(?:^\r?\n)?^\[{TABLE}\.{SERVER}\][ \t]*(?:\r?\n|\Z)")


def load(text: str) -> dict[str, Any]:
    try:
        document = tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"it is not valid TOML ({error})") from None
    if not isinstance(document.get(TABLE, {}), dict):
        raise ValueError(f'"{TABLE}" is not a table')
    return document


def add_server(wanted: dict[str, Any], text: str) -> str:
    import tomlkit

    found = _server(text)
    if found is None:
        newline = "\r\n" if "\r\n" in text else "\n"
        gap = "\n" * (bool(text) + (bool(text) and not text.endswith("\n")))
        appended = text + f"{gap}[{TABLE}.{SERVER}]\n{tomlkit.dumps(wanted)}".replace("\n", newline)
        try:
            load(appended)
        except ValueError:
            pass  # The servers are an inline table, which nothing may add to from outside.
        else:
            return appended
    elif not is_our_server(found) or found == found | wanted:
        return text  # A server of this name that the person set up stays theirs.
    mark, document = _editable(text)
    if found is None:
        document[TABLE][SERVER] = tomlkit.inline_table()
    document[TABLE][SERVER].update(wanted)
    return mark + tomlkit.dumps(document)


def remove_server(text: str) -> str:
    if not is_our_server(_server(text)):
        return text
    mark, document = _editable(text)
    if not _HEADER.search(text.removeprefix(mark)):
        del document[TABLE][SERVER]
        return mark + str(document.as_string())
    # To tomlkit the comments that follow a table are part of it, so we empty ours and cut only its header.
    for key in list(document[TABLE][SERVER]):
        del document[TABLE][SERVER][key]
    return mark + _HEADER.sub("", document.as_string())


def _server(text: str) -> Any:
    return load(text).get(TABLE, {}).get(SERVER)


def _editable(text: str) -> tuple[str, Any]:
    """The byte-order mark, if there is one, and the rest as a document that keeps its layout."""
    import tomlkit

    rest = text.removeprefix("\ufeff")
    return text[: len(text) - len(rest)], tomlkit.parse(rest)
