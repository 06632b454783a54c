"""Looking at what is awaited. A watcher only reads, each look is bounded, and nothing that it reads is run.

Each module or folder here is one kind of target. It has a `Watcher`, made from a `Target`, and may have
`recognise(clues) -> list[Watch]`, which finds in a turn what its promise waits on.
"""

import logging
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType

from oathkeeper.config import Settings
from oathkeeper.model.records import Seen, Sight, Target, Watch

log = logging.getLogger(__name__)


class Watcher:
    """One object serves every oath on its target, for as long as any waits on it."""

    is_slow = False
    """It may wait for the network, so it is kept apart from those that must be quick."""

    def __init__(self, target: Target) -> None:
        self.target = target

    def look(self, settings: Settings) -> Sight:
        """Called about once a second, and before a wake. One that is costly paces itself."""
        return Sight(Seen.UNSEEN, "this version of oathkeeper cannot watch it")


@dataclass(frozen=True)
class ShellCall:
    command: str
    output: str = ""
    succeeded: bool = True


@dataclass(frozen=True)
class Clues:
    promise: str
    awaited: str
    """The promise's condition, or else all of it."""
    message: str
    request: str
    calls: Sequence[ShellCall]
    folder: str | None
    settings: Settings


def watcher_for(target: Target) -> Watcher:
    try:
        watcher: Watcher = _kinds()[target.watcher].Watcher(target)
    except (LookupError, ValueError) as error:
        log.debug("%s cannot be watched: %r", target, error)
        return Watcher(target)
    return watcher


def recognise(clues: Clues) -> list[Watch]:
    kinds = (kind for kind in _kinds().values() if hasattr(kind, "recognise"))
    return [watch for kind in kinds for watch in kind.recognise(clues)]


@cache
def _kinds() -> dict[str, ModuleType]:
    return {each.name: import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)}
