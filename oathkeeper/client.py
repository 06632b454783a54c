"""Asking a running daemon. It has the store's code loaded already, so it answers faster than we could."""

import json
import socket
from typing import Any

from oathkeeper import channel
from oathkeeper.errors import OathkeeperError
from oathkeeper.home import Home
from oathkeeper.runtimes import SESSION_VARIABLES


class NoDaemon(Exception):
    """None runs, or it did not answer in time."""


def ask(home: Home, verb: str, timeout: float = 10, **arguments: object) -> Any:
    raw = channel.connect(str(home.state_dir), timeout)
    if raw is None:
        raise NoDaemon
    try:
        with socket.socket(fileno=raw.detach()) as connection, connection.makefile("rb") as lines:
            connection.settimeout(timeout)
            connection.sendall(f"{verb} {json.dumps(arguments)}\n".encode())
            answer = json.loads(lines.readline())
    except (OSError, ValueError):
        raise NoDaemon from None
    if "error" in answer:
        raise OathkeeperError(answer["error"])
    return answer["result"]


def start_daemon(home: Home) -> None:
    """Returns once a daemon listens."""
    if not channel.start_daemon(str(home.config_dir), str(home.state_dir), SESSION_VARIABLES, seconds=30):
        raise OathkeeperError("The daemon did not start; `oathkeeper run` shows why.")


def is_daemon_alive(home: Home) -> bool:
    """True also while it starts, stops or hangs."""
    return channel.is_held(str(home.state_dir), channel.DAEMON_LOCK)
