"""Which sessions are open, and whether one is in a turn."""

import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from oathkeeper.deliver.waker import Presence
from oathkeeper.model.records import Conversation, Route
from oathkeeper.model.text import parse_json
from oathkeeper.runtimes.hooked import transcript_of
from oathkeeper.system import processes, programs

LIST = ["claude", "agents", "--json"]
BUSY_LAPSE = timedelta(minutes=10)
INHERITED = (
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_CHILD_NOTES_DIR",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
    "CLAUDE_EFFORT",
)
"""What the daemon may have from the session whose hook started it, beyond the session variables."""

Session = dict[str, Any]


def folder(route: Route | None = None) -> Path:
    """Where Claude Code keeps its files: for that conversation, or else for this environment."""
    match transcript_of(route or {}).parts:
        case [*parts, "projects", _, _]:
            return Path(*parts)
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def variables(route: Route) -> programs.Variables:
    chosen: dict[str, str | None] = dict.fromkeys(INHERITED)
    if (theirs := folder(route)) != folder():
        # Naming even the usual folder makes it look for `.claude.json` and its sign-in elsewhere.
        chosen["CLAUDE_CONFIG_DIR"] = None if theirs == Path.home() / ".claude" else str(theirs)
    return chosen


def resume_command(session: str, mode: str, prompt: str) -> list[str]:
    return ["claude", "-p", "--resume", session, "--permission-mode", mode, "--output-format", "json", prompt]


def parse(done: programs.Finished) -> list[Session] | None:
    with suppress(ValueError):
        if done.status == 0 and isinstance(listed := parse_json(done.stdout.encode()), list):
            return [session for session in listed if isinstance(session, dict)]
    return None


def live(route: Route) -> list[Session] | None:
    """None if Claude Code cannot be asked."""
    is_foreign = folder(route) != folder() and not folder(route).is_dir()
    return None if is_foreign else parse(programs.run(LIST, variables(route)))


def presence(conversation: Conversation) -> Presence:
    route, listed = conversation.route, live(conversation.route)
    ours = [each for each in listed or () if each.get("sessionId") == conversation.key.conversation_id]
    if ours:
        return Presence.BUSY if any(_is_in_turn(each, conversation) for each in ours) else Presence.IDLE
    pid = route.get("pid")
    if route.get("is_open") is False:
        return Presence.CLOSED
    if isinstance(pid, int):
        # A process that lives and is not listed may still have it open, and resuming would fork its history.
        is_alive = processes.is_running(pid, (conversation.heard_at or datetime.now(UTC)).timestamp())
        if not is_alive or any(each.get("pid") == pid for each in listed or ()):
            return Presence.CLOSED
    elif listed is not None:
        return Presence.CLOSED
    elif not route.get("is_open"):
        return Presence.PASSIVE
    is_recent = conversation.heard_at and datetime.now(UTC) - conversation.heard_at < BUSY_LAPSE
    return Presence.BUSY if conversation.request and is_recent else Presence.IDLE


def _is_in_turn(session: Session, conversation: Conversation) -> bool:
    """The list also calls a session busy while its background tasks run, be it a dev server, for days."""
    if session.get("status") != "busy":
        return session.get("status") == "waiting"
    with suppress(OSError, ValueError, LookupError, TypeError):
        record = folder(conversation.route) / "sessions" / f"{session['pid']}.json"
        if parse_json(record.read_bytes())["status"] == "shell":
            return False
    return bool(conversation.request) or all(each.fires_at for each in conversation.backing)
