"""The folders that installing had to make, so that uninstalling leaves none of them behind empty."""

import json
from contextlib import suppress
from pathlib import Path

from oathkeeper.system.files import write_atomically
from oathkeeper.system.home import Home


def note_missing(home: Home, file: Path) -> None:
    """Call before the file is written."""
    if missing := {str(folder) for folder in file.parents if not folder.exists()}:
        write_atomically(_note(home), json.dumps(sorted(missing | _noted(home))).encode())


def remove_emptied(home: Home) -> None:
    if noted := _noted(home):
        for folder in sorted(noted, reverse=True):
            with suppress(OSError):
                Path(folder).rmdir()
        write_atomically(_note(home), json.dumps([each for each in noted if Path(each).exists()]).encode())


def _noted(home: Home) -> set[str]:
    try:
        return set(json.loads(_note(home).read_bytes()))
    except (OSError, ValueError):
        return set()


def _note(home: Home) -> Path:
    return home.state_dir / "installed" / "folders"
