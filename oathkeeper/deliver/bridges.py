"""The daemon's end of the connection that each bridge (a mod, a plugin) keeps open. See bridge.mjs.

One JSON object a line. A bridge sends `{"open": […], "info": {…}}` as its heartbeat. A call takes four steps:

    daemon: {"offer": ID}                  bridge: {"claim": ID}
    daemon: {"call": ID, "name", "data"}   bridge: {"ack": ID, "result" or "error"}

A frozen process may read an offer long after we gave up, so it acts only on a claim that we granted.
"""

import json
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from oathkeeper.model.records import Key

WARM_UP_SECONDS = 3
"""A bridge looks for a new daemon every second. Until it has had the time, its silence means nothing."""
SILENCE_SECONDS = 60
CLAIM_SECONDS = 10


class NotClaimed(Exception):
    """The bridge never took the call, so nothing ran."""


class NotAcknowledged(Exception):
    """The bridge took the call and did not answer, so it may have run."""


class BridgeError(Exception):
    """The bridge's handler threw this."""


@dataclass(eq=False)
class Bridge:
    runtime: str
    pid: int
    connection: socket.socket
    open: dict[Key, dict[str, Any]] = field(default_factory=dict)
    """The conversations that it has open, each with whatever else it said about it."""
    info: dict[str, Any] = field(default_factory=dict)
    writing: threading.Lock = field(default_factory=threading.Lock)

    def send(self, message: dict[str, Any]) -> None:
        # A broken connection also ends the thread that reads it, which tells whoever waits.
        with self.writing, suppress(OSError):
            self.connection.sendall(json.dumps(message).encode() + b"\n")


@dataclass
class _Call:
    claimed: bool = False
    ack: dict[str, Any] | None = None


class Bridges:
    def __init__(self, on_change: Callable[[str], None], warm_up: float = WARM_UP_SECONDS) -> None:
        self._on_change = on_change
        self._warm_at = time.monotonic() + warm_up
        self._changed = threading.Condition()
        self._bridges: list[Bridge] = []
        self._calls: dict[str, _Call] = {}

    def find(self, runtime: str, wanted: Callable[[Bridge], bool] = lambda bridge: True) -> Bridge | None:
        """The newest live bridge of that runtime that is `wanted`."""

        def look() -> Bridge | None:
            return next((b for b in reversed(self._bridges) if b.runtime == runtime and wanted(b)), None)

        with self._changed:
            return self._changed.wait_for(look, max(self._warm_at - time.monotonic(), 0))

    def holding(self, key: Key) -> Bridge | None:
        return self.find(key.runtime, lambda bridge: key in bridge.open)

    def notify(self, bridge: Bridge, name: str, data: dict[str, Any]) -> None:
        """Runs the bridge's handler of that name, without waiting."""
        bridge.send({"call": None, "name": name, "data": data})

    def call(self, bridge: Bridge, name: str, data: dict[str, Any], timeout: float) -> Any:
        """Runs the bridge's handler of that name at most once, and returns what it returned."""
        number = uuid.uuid4().hex
        call = self._calls[number] = _Call()
        try:
            bridge.send({"offer": number})
            if not self._wait(bridge, lambda: call.claimed, min(timeout, CLAIM_SECONDS)):
                raise NotClaimed("its program did not answer")
            bridge.send({"call": number, "name": name, "data": data})
            self._wait(bridge, lambda: call.ack is not None, timeout)
        finally:
            del self._calls[number]
        if call.ack is None:
            raise NotAcknowledged("its program took the wake and did not answer")
        if "error" in call.ack:
            raise BridgeError(call.ack["error"])
        return call.ack.get("result")

    def serve(self, hello: dict[str, Any], connection: socket.socket, lines: Iterable[bytes]) -> None:
        """Reads from one bridge until it hangs up or falls silent."""
        bridge = Bridge(hello["runtime"], hello["pid"], connection)
        connection.settimeout(SILENCE_SECONDS)
        try:
            for line in lines:
                if self._hear(bridge, json.loads(line)):
                    self._on_change(bridge.runtime)
        finally:
            with self._changed, suppress(ValueError):
                self._changed.notify_all()
                self._bridges.remove(bridge)

    def _wait(self, bridge: Bridge, done: Callable[[], bool], timeout: float) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: done() or bridge not in self._bridges, timeout)
            return done()

    def _hear(self, bridge: Bridge, message: dict[str, Any]) -> bool:
        """Returns whether what the bridge can reach has changed."""
        with self._changed:
            self._changed.notify_all()
            if call := self._calls.get(message.get("claim", "")):
                call.claimed = True
            if call := self._calls.get(message.get("ack", "")):
                call.ack = message
            if "open" not in message:
                return False
            before = (bridge.open.keys(), bridge.info) if bridge in self._bridges else None
            bridge.info = message.get("info", {})
            bridge.open = {
                Key(bridge.runtime, each.get("agentId") or "", each["conversationId"]): each
                for each in message["open"]
            }
            if before is None:
                self._bridges.append(bridge)
            return before != (bridge.open.keys(), bridge.info)
