"""Waking a closed session with `opencode run`."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from oathkeeper.deliver.waker import Delivery
from oathkeeper.model.events import (
    Outcome,
    Refused,
    Replied,
    Unanswered,
    Undeliverable,
)
from oathkeeper.runtimes.base import Host
from oathkeeper.runtimes.opencode.reports import Launch
from oathkeeper.system import programs


def arguments(session_id: str, launch: Launch) -> list[str]:
    """Each value is joined to its flag, so that none can be taken for one."""
    model = launch.model_id and f"{launch.provider_id}/{launch.model_id}"
    flags = {"session": session_id, "agent": launch.agent, "model": model, "variant": launch.variant}
    return ["run", "--format=json", *(f"--{name}={value}" for name, value in flags.items() if value)]


def wake(host: Host, delivery: Delivery, launch: Launch) -> Outcome:
    """The plugin inside the process reports the turn's start and its end."""
    is_command = Path(launch.program).name.lstrip(".").startswith("opencode")
    program = (is_command and shutil.which(launch.program)) or shutil.which("opencode")
    if not program:
        return Undeliverable("the `opencode` command was not found; put it on the daemon's PATH")
    if launch.inline_settings:
        return Undeliverable("it ran with OPENCODE_CONFIG_CONTENT, whose limits a headless run would lack")
    command = [program, *arguments(delivery.conversation.key.conversation_id, launch)]
    # OpenCode trusts PWD over its working directory, and hangs if that is not the session's.
    variables = launch.variables | {"PWD": launch.directory, "OPENCODE_CONFIG_CONTENT": None}
    # On standard input, because an argument reaches the model wrapped in quotes.
    return host.headless.run(delivery, command, variables, launch.directory, outcome, stdin=delivery.prompt)


def outcome(done: programs.Finished) -> Outcome:
    """The exit status is 0 even when a refused permission ends the turn with no reply."""
    began = False
    texts: list[str] = []
    for line in done.stdout.split("\n"):
        with suppress(ValueError):
            match json.loads(line):
                case {"type": "step_start"}:
                    began, texts = True, []
                case {"type": "text", "part": {"text": str(text)}}:
                    texts.append(text)
                case {"type": "step_finish", "part": {"reason": "stop"}}:
                    return Replied("\n\n".join(texts))
                case {"type": "error"}:
                    began = True
    if began:
        return Unanswered("its turn ended on an error, or on a permission that nobody was there to give")
    return Refused(f"`opencode run` failed: {done.complaint}")
