"""Codex's app server, for the few things that its command line cannot do."""

import json
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from oathkeeper import __version__
from oathkeeper.model.text import one_line
from oathkeeper.runtimes.transcripts.tail import MISFIT
from oathkeeper.system import programs


class NoAnswer(Exception):
    """The server could not be reached, refused, or answered in a shape that we do not know."""


class Client:
    def __init__(self, send: Callable[[str], object], receive: Callable[[], str | bytes]) -> None:
        self._send, self._receive, self._numbers = send, receive, count(1)
        about = {"name": "oathkeeper", "version": __version__}
        self.ask("initialize", clientInfo=about, capabilities={"experimentalApi": True})
        send(json.dumps({"method": "initialized"}))

    def ask(self, method: str, **parameters: object) -> Any:
        number = next(self._numbers)
        self._send(json.dumps({"id": number, "method": method, "params": parameters}))
        while line := self._receive():
            message = json.loads(line)
            if message.get("id") == number and "method" not in message:
                if "error" in message:
                    raise NoAnswer(one_line(message["error"]["message"], 300))
                return message["result"]
        raise NoAnswer("`codex app-server` gave no answer")

    def queued(self, thread: str, opening: str) -> str | None:
        """The id of the thread's waiting message that starts with these words."""
        waiting = self.ask("thread/queue/list", threadId=thread)["data"]
        return next((str(each["id"]) for each in waiting if opening in str(each["input"])), None)


@contextmanager
def private(variables: programs.Variables) -> Iterator[Client]:
    """A server of our own, which reads the same files as the person's and loads no thread."""
    with _failures():
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = programs.start(["codex", "app-server"], variables, str(Path.home()), bufsize=0, **streams)
    watchdog = threading.Timer(programs.QUESTION_SECONDS, programs.end, [process])
    watchdog.daemon = True
    watchdog.start()
    stdin, stdout = process.stdin, process.stdout
    assert stdin and stdout
    try:
        # Leaving `process` closes its input, which ends it.
        with _failures(), process:
            yield Client(lambda line: stdin.write(f"{line}\n".encode()), stdout.readline)
    finally:
        watchdog.cancel()


@contextmanager
def shared(folder: Path) -> Iterator[Client]:
    """The daemon that hosts the threads of every terminal not started with `--no-daemon`."""
    from websockets import WebSocketException
    from websockets.sync.client import unix_connect

    # The link's own path may be too long for a socket.
    socket = (folder / "app-server-control" / "app-server-control.sock").resolve()
    with _failures(WebSocketException), unix_connect(str(socket), compression=None) as connection:
        yield Client(connection.send, lambda: connection.recv(programs.QUESTION_SECONDS))


def is_hosted(folder: Path, thread: str) -> bool:
    with suppress(NoAnswer), shared(folder) as server:
        return thread in server.ask("thread/loaded/list")["data"]
    return False


@contextmanager
def _failures(*others: type[Exception]) -> Iterator[None]:
    expected: tuple[type[Exception], ...] = (OSError, *MISFIT, *others)
    try:
        yield
    except expected as error:
        raise NoAnswer(one_line(str(error), 300)) from None
