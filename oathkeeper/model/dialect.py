"""The words and tool names that runtimes put into a turn. Each has its own `dialect.toml`."""

import re
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class Dialect:
    messaging_tools: tuple[str, ...] = ()
    scheduling_tools: tuple[str, ...] = ()
    unscheduling_tools: tuple[str, ...] = ()
    shell_tools: tuple[str, ...] = ()
    scheduler_commands: tuple[str, ...] = ()
    """Commands of a runtime's own scheduler. `at` and `crontab` bring no agent back."""

    # The rest are regular expressions, for lower-case text.
    silences: tuple[str, ...] = ()
    """What an agent says when it has nothing to say."""
    errors: tuple[str, ...] = ()
    """How a message begins when the runtime speaks in the agent's place."""
    limits: tuple[str, ...] = ()
    """Likewise, when the account is at a usage limit."""
    resets: tuple[str, ...] = ()
    """The words before the time at which that limit ends."""
    packaging: tuple[str, ...] = ()
    """The parts of a notification that say nothing of its subject."""


@cache
def any_of(patterns: tuple[str, ...], before: str = "", after: str = "") -> re.Pattern[str]:
    return re.compile(f"{before}(?:{'|'.join(patterns) or '(?!)'}){after}", re.DOTALL | re.IGNORECASE)
