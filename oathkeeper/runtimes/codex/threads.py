"""What Codex's files say of a thread: whether it is loaded, how its last turn stands, and what it called."""

import os
import time
from contextlib import suppress
from datetime import datetime
from enum import Enum, auto
from pathlib import Path

from oathkeeper.model.records import Route
from oathkeeper.runtimes.hooked import transcript_of
from oathkeeper.runtimes.transcripts import tail
from oathkeeper.runtimes.transcripts.tail import MISFIT
from oathkeeper.system import native, programs

BUSY_LAPSE_SECONDS = 600
SANDBOXES = ("read-only", "workspace-write", "danger-full-access")
"""From the one that allows least."""


class Turn(Enum):
    RUNNING = auto()
    ENDED = auto()
    INTERRUPTED = auto()
    """Codex has paused the thread's queue, until another turn ends."""


def folder(route: Route | None = None) -> Path:
    """CODEX_HOME: that conversation's, or else this environment's."""
    match transcript_of(route or {}).parts:
        case [*parts, "sessions", _, _, _, _] if Path(*parts).is_dir():
            return Path(*parts)
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def variables(route: Route) -> programs.Variables:
    return {} if folder(route) == folder() else {"CODEX_HOME": str(folder(route))}


def queue_command(thread: str, prompt: str) -> list[str]:
    return ["codex", "queue", "--thread", thread, "--message", prompt]


def resume_command(thread: str, sandbox: str | None, prompt: str) -> list[str]:
    limit = ["--sandbox", sandbox] if sandbox else []
    return ["codex", "exec", *limit, "resume", "--json", "--skip-git-repo-check", thread, prompt]


def is_loaded(route: Route, thread: str) -> bool | None:
    """Whether a process holds the thread's writer lock. None where there are no such locks to look at."""
    locks = folder(route) / "thread-writer-locks"
    try:
        with (locks / ".coordination.lock").open("rb") as coordination:
            # Codex takes this first too, so it never finds our probe on a thread that it is opening.
            _lock_soon(coordination.fileno())
            with suppress(FileNotFoundError), (locks / f"{thread}.lock").open("rb") as writer:
                return not native.try_lock(writer.fileno(), shared=True)
            return False
    except OSError:
        return None


def last_turn(transcript: Path) -> Turn:
    turn = Turn.RUNNING
    for row in tail.rows(transcript):
        with suppress(*MISFIT):
            if (kind := row["payload"]["type"]) in ("task_started", "task_complete", "turn_aborted"):
                turn = {"task_complete": Turn.ENDED, "turn_aborted": Turn.INTERRUPTED}.get(kind, turn)
                break
    # A killed process leaves its turn open. To be wrong here is safe: a queued message waits for a turn.
    has_lapsed = time.time() - tail.changed_at(transcript) > BUSY_LAPSE_SECONDS
    return Turn.ENDED if turn == Turn.RUNNING and has_lapsed else turn


def sandbox(transcript: Path, before: datetime) -> str | None:
    """The hook's own `permission_mode` is the same whatever the sandbox."""
    for row in tail.rows(transcript, before=before):
        with suppress(*MISFIT):
            if row["type"] == "turn_context":
                return str(row["payload"]["sandbox_policy"]["type"])
    return None


def _lock_soon(descriptor: int) -> None:
    for _ in range(100):
        if native.try_lock(descriptor):
            return
        time.sleep(0.01)
    raise TimeoutError
