"""Running a runtime's own program: never through a shell, and never as part of another conversation."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO, Any

from oathkeeper.model.text import one_line
from oathkeeper.system import native
from oathkeeper.system.setup import Check
from oathkeeper.system.variables import SESSION_VARIABLES

Variables = Mapping[str, str | None]
"""Changes to our own environment. None removes a variable."""

NOT_STARTED = 127
QUESTION_SECONDS = 60
KEPT_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Finished:
    status: int | None
    """None if it had not ended when we stopped waiting."""
    stdout: str = ""
    stderr: str = ""

    @property
    def complaint(self) -> str:
        """Why it failed, in its own words where it gave any."""
        if self.status is None:
            return "it did not answer in time"
        lines = (self.stderr.strip() or self.stdout.strip()).splitlines()
        errors = [line for line in lines if "error" in line.lower()]
        return one_line((errors or lines)[-1], 300).rstrip(".") if lines else f"exit status {self.status}"


def start(
    command: Sequence[str], variables: Variables, directory: str, **streams: Any
) -> subprocess.Popen[bytes]:
    """It outlives the daemon."""
    chosen = {**os.environ, **dict.fromkeys(SESSION_VARIABLES), **variables}
    env = {name: value for name, value in chosen.items() if value is not None}
    return subprocess.Popen(command, cwd=directory, env=env, **native.detached(), **streams)


def run(command: Sequence[str], variables: Variables, timeout: float = QUESTION_SECONDS) -> Finished:
    """For a command that should end soon. One that does not is killed."""

    def wait(process: subprocess.Popen[bytes]) -> None:
        try:
            process.wait(timeout)
        except subprocess.TimeoutExpired:
            end(process)
            raise

    return _finish(command, variables, os.path.expanduser("~"), wait)


def attend(
    command: Sequence[str],
    variables: Variables,
    directory: str,
    keep_waiting: Callable[[], bool],
    on_start: Callable[[int], object] = lambda pid: None,
    **files: IO[bytes],
) -> Finished:
    """For an agent's turn, which is never cut off. `keep_waiting` is asked about once a second."""

    def wait(process: subprocess.Popen[bytes]) -> None:
        on_start(process.pid)
        while process.returncode is None:
            try:
                process.wait(1)
            except subprocess.TimeoutExpired:
                if not keep_waiting():
                    raise

    return _finish(command, variables, directory, wait, **files)


def end(process: subprocess.Popen[bytes]) -> None:
    """Kills a process, and with it what a launcher script has started."""
    import psutil  # Few runs need it, and every start of the daemon would pay for it.

    with suppress(psutil.Error):
        launcher = psutil.Process(process.pid)
        for each in [launcher, *launcher.children(recursive=True)]:
            with suppress(psutil.Error):
                each.kill()
    process.wait()


def check_version(program: str, tested: str, variables: Variables) -> Check:
    """The `doctor` line for a program that should be on the PATH, and no older than the tested one."""
    done = run([program, "--version"], variables)
    if done.status != 0:
        fix = f"Install `{program}`, or put it on the PATH of the shell that starts oathkeeper."
        return Check("program", "error", f"`{program}` does not run: {done.complaint}.", fix)
    found = re.search(r"\d+(?:\.\d+)+", done.stdout)
    if found and _numbers(found[0]) >= _numbers(tested):
        return Check("program", "ok", f"{program} {found[0]}")
    finding = f"{program} is at {found[0] if found else 'an unknown version'}; {tested} is the one tested."
    return Check("program", "warning", finding, f"Update `{program}`.")


def check_command(subject: str, command: Sequence[str], done: Finished, is_understood: bool) -> Check:
    """The `doctor` line for a trial of a command that wakes depend on."""
    name = " ".join(command)
    if is_understood:
        return Check(subject, "ok", f"`{name}` works.")
    fix = f"Update `{command[0]}` and oathkeeper, and fix anything that `{command[0]}` reports."
    return Check(subject, "error", f"`{name}` failed: {done.complaint}.", fix)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _finish(
    command: Sequence[str],
    variables: Variables,
    directory: str,
    wait: Callable[[subprocess.Popen[bytes]], None],
    **files: IO[bytes],
) -> Finished:
    # Files, because pipes would break when the daemon stops.
    with ExitStack() as opened:
        for stream in {"stdout", "stderr"} - files.keys():
            files[stream] = opened.enter_context(tempfile.TemporaryFile())
        try:
            process = start(command, variables, directory, **{"stdin": subprocess.DEVNULL, **files})
        except OSError as error:
            return Finished(NOT_STARTED, stderr=f"{error.filename}: {error.strerror}")
        try:
            wait(process)
        except subprocess.TimeoutExpired:
            return Finished(None)
        return Finished(process.returncode, _ending(files["stdout"]), _ending(files["stderr"]))


def _ending(file: IO[bytes]) -> str:
    file.seek(max(os.fstat(file.fileno()).st_size - KEPT_BYTES, 0))
    return file.read().decode(errors="replace")
