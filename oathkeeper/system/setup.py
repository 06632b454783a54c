"""What installers are made of: changes that can be shown before they are made, and checks."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from oathkeeper.model.errors import OathkeeperError
from oathkeeper.system.files import write_atomically
from oathkeeper.system.home import Home

SIGNATURE = "Written by `oathkeeper install`"


@dataclass(frozen=True)
class Change:
    description: str
    apply: Callable[[], object]
    writes: Path | None = None


@dataclass(frozen=True)
class Plan:
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)
    """What the person has to do afterwards."""


@dataclass(frozen=True)
class Check:
    subject: str
    level: Literal["ok", "warning", "error"]
    """`error` means that a promise could not be kept."""
    finding: str
    fix: str | None = None


def command(home: Home, *arguments: str) -> list[str]:
    """A command line that runs this installation, whatever the PATH, directory or environment."""
    # One interpreter goes by several names, and a command that changes has to be installed and trusted again.
    plain = Path(sys.executable).with_name("python")
    python = str(plain) if plain.exists() and plain.samefile(sys.executable) else sys.executable
    return [python, "-E", "-P", "-m", "oathkeeper", *home.arguments, *arguments]


def shell_command(home: Home, *arguments: str) -> str:
    return shlex.join(command(home, *arguments))


def write_file(path: Path, text: str, purpose: str) -> list[Change]:
    """The change, if any is needed, that gives the file this text. Keeps a symlink and the file's mode."""
    target, content = path.resolve(), text.encode()
    exists = target.exists()
    if exists and target.read_bytes() == content:
        return []
    mode = target.stat().st_mode & 0o777 if exists else 0o600
    description = f"{'update' if exists else 'create'} {path} ({purpose})"
    return [Change(description, lambda: write_atomically(target, content, mode), target)]


def write_own_file(path: Path, text: str, purpose: str) -> list[Change]:
    """As `write_file`, for a file that is wholly ours and so carries `SIGNATURE`."""
    if path.exists() and not is_own_file(path):
        raise OathkeeperError(f"{path} was not written by oathkeeper; move it away and try again.")
    return write_file(path, text, purpose)


def remove_own_file(path: Path) -> list[Change]:
    return [Change(f"remove {path}", path.unlink)] if is_own_file(path) else []


def is_own_file(path: Path) -> bool:
    return path.is_file() and SIGNATURE.encode() in path.read_bytes()
