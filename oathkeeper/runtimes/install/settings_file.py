"""Our entries in a file that is the person's own: adding them, and taking exactly them out again."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from oathkeeper.model.errors import OathkeeperError
from oathkeeper.model.records import digest
from oathkeeper.system.files import write_atomically
from oathkeeper.system.home import Home
from oathkeeper.system.setup import Change, Check, write_file

T = TypeVar("T")


@dataclass(frozen=True)
class SettingsFile:
    home: Home
    path: Path
    entries: str
    """What ours are, in a few words."""
    add: Callable[[str], str]
    remove: Callable[[str], str]
    """Both take and give the file's text, and raise `ValueError` with what is wrong with it."""

    def install(self) -> list[Change]:
        text = self._text()
        if self._apply(self.add, text) == text:
            return []
        verb = "update" if self.path.exists() else "create"
        return [Change(f"{verb} {self.path} (add {self.entries})", self._install, self.path.resolve())]

    def uninstall(self) -> list[Change]:
        if not self.has_ours():
            return []
        return [Change(f"update {self.path} (remove {self.entries})", self._uninstall)]

    def has_ours(self) -> bool:
        text = self._text()
        return self._apply(self.remove, text) != text

    def mentions_us(self) -> bool:
        """As `has_ours`, but also for a file that has been damaged since."""
        try:
            return self.has_ours()
        except OathkeeperError:
            return (
                os.access(self.path, os.R_OK)
                and self.path.is_file()
                and b"oathkeeper" in self.path.read_bytes()
            )

    def read(self, parse: Callable[[str], T]) -> T:
        return self._apply(parse, self._text())

    def check(self, subject: str, runtime: str, *, is_vital: bool) -> Check:
        try:
            if not self.install():
                return Check(subject, "ok", f"{self.path} has {self.entries}.")
            finding = f"{self.path} lacks {self.entries}, or has another installation's."
        except OathkeeperError as error:
            finding = str(error)
        return Check(
            subject, "error" if is_vital else "warning", finding, f"Run `oathkeeper install {runtime}`."
        )

    # Each reads the file anew: its runtime may have written it while the person was being asked.

    def _install(self) -> None:
        before = self._text()
        after = self._apply(self.add, before)
        if not self.has_ours():
            self._note_what_removal_would_lose(before, self.remove(after))
        self._write(after)

    def _uninstall(self) -> None:
        text = self._apply(self.remove, self._text())
        is_kept = text.strip() not in ("", "{}") or self.path.is_symlink()
        with suppress(OSError, ValueError):
            expected, start, end, lost = json.loads(self._note.read_bytes())
            if expected == digest(text):
                text, is_kept = text[:start] + lost + text[end:], True
        if is_kept:
            self._write(text)
        else:
            self.path.unlink()
        self._note.unlink(missing_ok=True)

    @property
    def _note(self) -> Path:
        return self.home.state_dir / "installed" / digest(self.path)

    def _note_what_removal_would_lose(self, before: str, removed: str) -> None:
        """An empty file, or an empty `"hooks": {}`, cannot be told later from one that we made."""
        self._note.unlink(missing_ok=True)
        if self.path.exists() and (before != removed or before.strip() in ("", "{}")):
            start = _shared(before, removed)
            shared_end = _shared(before[start:][::-1], removed[start:][::-1])
            note = [
                digest(removed),
                start,
                len(removed) - shared_end,
                before[start : len(before) - shared_end],
            ]
            write_atomically(self._note, json.dumps(note).encode())

    def _text(self) -> str:
        try:
            return self.path.read_bytes().decode()
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError:
            raise OathkeeperError(
                f"{self.path} was left as it is: it is not UTF-8; save it as UTF-8."
            ) from None
        except OSError as error:
            raise OathkeeperError(f"{self.path} cannot be read: {error.strerror}.") from None

    def _apply(self, function: Callable[[str], T], text: str) -> T:
        try:
            return function(text)
        except (ValueError, RecursionError) as error:
            raise OathkeeperError(
                f"{self.path} was left as it is: {error}; fix that and try again."
            ) from None

    def _write(self, text: str) -> None:
        for change in write_file(self.path, text, self.entries):
            change.apply()


def _shared(one: str, other: str) -> int:
    """How many characters they begin with in common."""
    shortest = min(len(one), len(other))
    return next((index for index in range(shortest) if one[index] != other[index]), shortest)
