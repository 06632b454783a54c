"""The words that files, names and contact details are told by, from each language's speech.toml.

A file's layout is in the language of the program that wrote it, whatever is spoken in it. So every
language's words apply to every file.
"""

from functools import cache

from oathkeeper.lang.language import FOLDER, read_toml


def any_of(name: str) -> str:
    """A regular expression for the entries of that name under `[written]`."""
    return f"(?:{'|'.join(line for pack in _packs() for line in pack.get(name, '').splitlines() if line)})"


@cache
def _packs() -> list[dict[str, str]]:
    return [read_toml(path).get("written", {}) for path in sorted(FOLDER.glob("*/speech.toml"))]
