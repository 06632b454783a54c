"""Waking a conversation with `letta -p`, which an open terminal has in its context from its next turn."""

import fcntl
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from oathkeeper.model.events import Deferred, Outcome, Refused, Replied, Unanswered, Undeliverable
from oathkeeper.model.records import Key, Route
from oathkeeper.model.text import one_line
from oathkeeper.runtimes import SESSION_VARIABLES
from oathkeeper.runtimes.base import Delivery
from oathkeeper.runtimes.letta.messages import Shape
from oathkeeper.system.files import private_folder, remove_abandoned

MODES = ("strict", "standard", "acceptEdits", "unrestricted")
"""From the one that allows least."""
STALE_SECONDS = 7 * 24 * 3600


class Launch(Shape):
    """A route: how the program that had the conversation open was running."""

    surface: str = ""
    cwd: str = ""
    mode: str | None = None
    command: list[str] = []  # noqa: RUF012
    limits: dict[str, str] = {}  # noqa: RUF012
    backend: dict[str, str] = {}  # noqa: RUF012


def launch_for(promised: Route, latest: Route, live_mode: str | None = None) -> Launch:
    """The promise's directory, with no more than both then and now allowed."""
    then, now = Launch.model_validate(promised or latest), Launch.model_validate(latest or promised)
    modes = [then.mode, now.mode, live_mode or now.mode]
    mode = min((mode if mode in MODES else MODES[0] for mode in modes), key=MODES.index)
    limits = now.limits | then.limits
    before, after = _lists(then), _lists(now)
    if "tools" in before and "tools" in after:
        limits["tools"] = ",".join(name for name in before["tools"] if name in after["tools"])
    if then.limits.get("allowedTools") != now.limits.get("allowedTools"):
        del limits["allowedTools"]
    if denied := [each.limits["disallowedTools"] for each in (then, now) if "disallowedTools" in each.limits]:
        limits["disallowedTools"] = ",".join(dict.fromkeys(denied))
    return then.model_copy(update={"mode": mode, "limits": limits, "command": now.command})


def arguments(key: Key, launch: Launch) -> list[str]:
    """Each value is joined to its flag, so that none can be taken for one. The prompt goes to stdin."""
    flags = {
        "backend": "local" if key.agent_id.startswith("agent-local-") else "cloud",
        "conversation": key.conversation_id,
        # Naming the agent of any other conversation is an error.
        **({"agent": key.agent_id} if key.conversation_id == "default" else {}),
        "permission-mode": launch.mode,
        "output-format": "json",
        **launch.limits,
    }
    return ["-p", *(f"--{name}={value}" for name, value in flags.items())]


def own_environment(launch: Launch) -> dict[str, str]:
    """For a closed conversation: the daemon's environment, pointed at the backend that it was on."""
    env = dict(os.environ)
    if env.get("LETTA_BASE_URL") != launch.backend.get("LETTA_BASE_URL"):
        env.pop("LETTA_API_KEY", None)  # It is for another server.
    env.pop("LETTA_BASE_URL", None)
    env.pop("LETTA_LOCAL_BACKEND_DIR", None)
    return env | launch.backend


def wake(delivery: Delivery, launch: Launch, env: Mapping[str, str], folder: Path) -> Outcome:
    """The process outlives a daemon that stops. The mod inside it reports the turn's start and its end."""
    program = _program(launch, env)
    if not program:
        return Undeliverable("the `letta` command was not found; put it on the daemon's PATH")
    if not Path(launch.cwd).is_absolute() or not Path(launch.cwd).is_dir():
        return Undeliverable(f"its directory, {launch.cwd}, is gone")
    variables = {name: value for name, value in env.items() if name not in SESSION_VARIABLES}
    # A wake must not become the conversation that the person's next `letta` reopens.
    variables |= {"OATHKEEPER_WAKE": delivery.wake.id, "LETTA_DISABLE_SESSION_PERSIST": "1"}
    remove_abandoned(private_folder(folder).iterdir(), STALE_SECONDS)
    path = folder / delivery.wake.id
    path.touch(0o600)
    with path.open("w+b") as output, tempfile.TemporaryFile() as errors, tempfile.TemporaryFile() as prompt:
        # The process inherits this lock with its stdout, which is how `receipt` knows that it still runs.
        fcntl.flock(output, fcntl.LOCK_EX)
        prompt.write(delivery.prompt.encode())
        prompt.seek(0)
        try:
            status = subprocess.call(
                [*program, *arguments(delivery.conversation.key, launch)],
                stdin=prompt,
                stdout=output,
                stderr=errors,
                cwd=launch.cwd,
                env=variables,
                start_new_session=True,
            )
        except OSError as error:
            return Refused(f"Letta Code could not be started ({error})")
        finally:
            result = _result(path)
            path.unlink()
        errors.seek(0)
        complaint = one_line(errors.read()[-2000:].decode(errors="replace"), 250)
    return result or Refused(f"Letta Code ended with status {status}: {complaint}")


def receipt(wake_id: str, folder: Path) -> Outcome | None:
    path = folder / wake_id
    try:
        with path.open("rb") as output:
            fcntl.flock(output, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except FileNotFoundError:
        return None
    except BlockingIOError:
        return Deferred("the wake's process is still running")
    result = _result(path)
    path.unlink()
    return result


def _lists(launch: Launch) -> dict[str, list[str]]:
    return {name: [each.strip() for each in value.split(",")] for name, value in launch.limits.items()}


def _program(launch: Launch, env: Mapping[str, str]) -> list[str] | None:
    """The very installation that was running, unless an upgrade has moved it."""
    if launch.command and Path(launch.command[0]).exists() and Path(launch.command[-1]).exists():
        return launch.command
    found = shutil.which("letta", path=env.get("PATH"))
    return [found] if found else None


def _result(path: Path) -> Outcome | None:
    """Another mod may have printed lines before the result."""
    output = "\n" + path.read_text("utf-8", "replace")
    with suppress(ValueError, KeyError):
        result = json.JSONDecoder().raw_decode(output, output.rindex("\n{") + 1)[0]
        text = str(result["result"] or "")
        return Unanswered(f"its turn failed: {text}") if result.get("is_error") else Replied(text)
    return None
