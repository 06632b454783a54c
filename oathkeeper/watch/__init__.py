"""Looking at awaited work. Each module here is one watcher, with a `look` that only reads, and is bounded."""

import logging
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module

from oathkeeper.model.records import Target

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Running:
    moved_at: datetime | None = None
    """Its latest sign of progress."""


@dataclass(frozen=True)
class Ended:
    pass


Sight = Running | Ended | None
"""None if it cannot be seen, which leaves the oath to its timer."""


def look(target: Target) -> Sight:
    try:
        sight: Sight = import_module(f"{__name__}.{target.watcher}").look(target)
    except (ImportError, OSError, LookupError, ValueError) as error:
        log.debug("%s cannot be looked at: %r", target, error)
        return None
    return sight
