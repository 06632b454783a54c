"""What a turn's tool calls did: sent words to the person, or set or removed a scheduled job."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from oathkeeper.config import MONTH, Settings
from oathkeeper.model.dialect import Dialect, any_of
from oathkeeper.model.events import ToolCall, TurnEnded
from oathkeeper.model.records import Backing, digest
from oathkeeper.model.text import one_line
from oathkeeper.settle.failures import is_silence

CALL_PREFIX = "call:"
"""Starts the id of backing that is known only from a tool call."""

_TEXT_ARGUMENTS = ("message", "text", "content", "body")
_SENDING = {"", "send", "reply", "threadreply", "post"}
_ADDING = {"", "add", "create", "schedule", "set", "new", "update", "edit"}
_REMOVING = {"remove", "rm", "delete", "cancel", "disable"}
_COMMAND_START = r"(?:^|[;&|(\n])\s*(?:\w+=\S* +|npx +)*(?:\S*/)?"
_DESCRIBING = {"name", "description", "prompt", "message", "text", "label", "reason", "title", "task", "note"}
_REPEATING = {"every", "everyms", "interval"}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DELAY_KEY = re.compile(
    r"(?:delay|in|after|every|interval|duration)?(ms|s(?=ec)|m(?=in)|h(?=our))(?:ec|in|our)?\w*"
)
_DELAY = re.compile(r"(?:in |\+)?(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|d)[a-z]*")
_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)")
_TIME_KEYS = {"at", "atms", "time", "when", "in", "delay", "after", "runat", "fireat", "datetime", "schedule"}


@dataclass(frozen=True)
class Scheduling:
    added: list[Backing]
    removed: bool


def spoken_text(turn: TurnEnded, settings: Settings, dialect: Dialect) -> str:
    """All that the agent said to the person: what it sent through messaging tools, then its final text."""
    sent = [
        text
        for call in turn.tool_calls
        if call.succeeded and _is_one_of(call.name, *dialect.messaging_tools, *settings.messaging_tools)
        if _action(call.arguments) in _SENDING
        for text in _texts(call.arguments)
    ]
    if not sent:
        return turn.text
    return "\n\n".join(dict.fromkeys(text for text in [*sent, turn.text] if not is_silence(text, dialect)))


def scheduling(turn: TurnEnded, settings: Settings, dialect: Dialect) -> Scheduling:
    """The jobs that the turn's successful calls set up, and whether any removed one."""
    added: list[Backing] = []
    removed = False
    for call in turn.tool_calls:
        for action, arguments in _requests(call, settings, dialect) if call.succeeded else ():
            if action in _REMOVING:
                # Which job it was cannot be told, and a spare wake is the cheaper mistake.
                added, removed = [], True
            elif action in _ADDING:
                name = CALL_PREFIX + digest(turn.id, call.id, len(added))
                added.append(_job(name, dict(_flatten(arguments)), turn.at, settings.zone))
    return Scheduling(added, removed)


def shell_calls(turn: TurnEnded, dialect: Dialect) -> list[tuple[str, str, bool]]:
    """Each command, the end of what it printed, and whether it worked. One that finds CI pending fails."""
    shells = (call for call in turn.tool_calls if _is_one_of(call.name, *dialect.shell_tools))
    return [(_command(call), call.output, call.succeeded) for call in shells]


def is_call(backing: Backing) -> bool:
    return backing.id.startswith(CALL_PREFIX)


def _bare(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


@lru_cache(maxsize=1024)
def _is_one_of(tool: str, *names: str) -> bool:
    """Names match whatever their case and separators, with or without an MCP server's prefix."""
    forms = {_bare(tool), _bare(re.split(r"__|[./:]", tool)[-1])}
    return any(fnmatchcase(form, _bare(name)) for name in names for form in forms)


def _action(arguments: dict[str, Any]) -> str:
    return _bare(str(arguments.get("action") or ""))


def _texts(arguments: dict[str, Any]) -> list[str]:
    strings = {key: value for key, value in arguments.items() if isinstance(value, str)}
    usual = [strings[key] for key in _TEXT_ARGUMENTS if key in strings]
    return usual[:1] or sorted(strings.values(), key=len)[-1:]


def _requests(call: ToolCall, settings: Settings, dialect: Dialect) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each thing that the call asked of a scheduler, with its arguments."""
    if _is_one_of(call.name, *dialect.scheduling_tools, *settings.scheduling_tools):
        yield _action(call.arguments), call.arguments
    elif _is_one_of(call.name, *dialect.unscheduling_tools):
        yield "remove", call.arguments
    elif _is_one_of(call.name, *dialect.shell_tools):
        line = _command(call)
        if any(each in line for each in dialect.scheduler_commands):
            scheduler = any_of(dialect.scheduler_commands, _COMMAND_START, r" +(\w+)([^\n]*)")
            for found in scheduler.finditer(line):
                options = _options(found[2])
                if not {"help", "dry-run"} & options.keys():
                    yield found[1], options


def _command(call: ToolCall) -> str:
    command = call.arguments.get("command") or call.arguments.get("cmd") or ""
    if isinstance(command, list):
        parts = [str(part) for part in command]
        command = parts[-1] if {"-c", "-lc"} & set(parts) else shlex.join(parts)
    return str(command)[:10_000].replace("\\\n", " ")


def _options(line: str) -> dict[str, Any]:
    try:
        tokens = shlex.split(line)
    except ValueError:
        tokens = line.split()
    options = {}
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        if token.startswith("--"):
            name, equals, value = token[2:].partition("=")
            options[name] = value if equals else following
    return options


def _flatten(arguments: dict[str, Any], depth: int = 3) -> Iterator[tuple[str, Any]]:
    for key, value in arguments.items():
        if not isinstance(value, dict):
            yield _bare(str(key)), value
        elif depth:
            yield from _flatten(value, depth - 1)


def _job(name: str, arguments: dict[str, Any], now: datetime, zone: tzinfo) -> Backing:
    description = " ".join(str(value) for key, value in arguments.items() if key in _DESCRIBING)
    repeats = bool((_REPEATING | {"cron", "expr"}) & arguments.keys())
    times = (_time(key, value, now, zone) for key, value in arguments.items())
    fires_at = next(filter(None, times), None)
    return Backing(
        id=name,
        description=one_line(description, 200),
        fires_at=fires_at,
        untimed_job=fires_at is None,
        recurring=bool(arguments.get("recurring", repeats)),
        first_seen_at=now,
    )


def _time(key: str, value: object, now: datetime, zone: tzinfo) -> datetime | None:
    """When an argument says that the job fires, if it does."""
    text = str(value).strip().lower()
    if (unit := _DELAY_KEY.fullmatch(key)) and _DELAY.fullmatch(f"{text}s"):
        text += unit[1]
    elif key not in _TIME_KEYS | _REPEATING:
        return None
    if delay := _DELAY.fullmatch(text):
        return now + timedelta(seconds=min(float(delay[1]) * _UNITS[delay[2]], 12 * MONTH))
    if clock := _CLOCK.fullmatch(text):
        today = now.astimezone(zone).replace(
            hour=int(clock[1]), minute=int(clock[2]), second=0, microsecond=0
        )
        return (today if today > now else today + timedelta(days=1)).astimezone(UTC)
    with suppress(ValueError, OverflowError, OSError):
        if text.isdigit():
            moment = datetime.fromtimestamp(int(text) / (1000 if len(text) > 11 else 1), UTC)
            return moment if moment > now else None
        moment = datetime.fromisoformat(text.upper())
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    return None
