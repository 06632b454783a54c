"""A process. It is at work for as long as it lives, and one that has only its pid is another."""

import socket
import time
from datetime import UTC, datetime

from oathkeeper.model.records import Target
from oathkeeper.system.programs import is_running
from oathkeeper.watch import Ended, Running, Sight


def target(pid: int) -> Target:
    now = time.time()
    seen_at = now if is_running(pid, now) else None
    return Target(watcher="process", details={"pid": pid, "host": socket.gethostname(), "seen_at": seen_at})


def look(target: Target) -> Sight:
    """One that was never seen alive may be in a sandbox, or on another machine."""
    match target.details:
        case {"pid": int(pid), "seen_at": float(seen_at), "host": host} if host == socket.gethostname():
            return Running(datetime.now(UTC)) if is_running(pid, seen_at) else Ended()
    return None
