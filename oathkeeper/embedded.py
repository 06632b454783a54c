"""The Python API: detection, and a keeper that runs inside your own program."""

import asyncio
import inspect
import threading
import uuid
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from os import PathLike, fspath
from typing import Any, Literal, Self

from filelock import FileLock, Timeout
from pydantic import ValidationError

from oathkeeper.config import Settings, explain, parse_settings
from oathkeeper.daemon import keeper
from oathkeeper.daemon.judge import require_classifier
from oathkeeper.daemon.ledger import CHANGE_MARK
from oathkeeper.daemon.settings import LiveSettings
from oathkeeper.detect import detect
from oathkeeper.errors import BadEvent, OathkeeperError
from oathkeeper.events import Accepted, Deferred, Outcome, Refused, Replied
from oathkeeper.files import private_folder, stamp_of
from oathkeeper.home import Home
from oathkeeper.model import Conversation, Route, digest
from oathkeeper.problems import Problems
from oathkeeper.runtimes.base import Delivery, Host, Presence, Runtime
from oathkeeper.runtimes.generic.event import GenericEvent
from oathkeeper.views import OathView, oath_view


@dataclass(frozen=True)
class Promise:
    text: str
    trigger: Literal["time", "event", "open", "now"]
    score: float
    due_at: datetime | None
    """None unless the trigger is "time"."""


@dataclass(frozen=True)
class Wake:
    id: str
    """The same on every retry of one wake, across restarts too."""
    conversation_id: str
    prompt: str
    """Give this to the agent as its next message."""
    oath_ids: list[str]


WakeFunction = Callable[[Wake], str | Awaitable[str | None] | None]


def find_promises(
    text: str, *, now: datetime | None = None, settings: Mapping[str, Any] | None = None
) -> list[Promise]:
    """The promises in an agent's message. Reads no file, stores nothing and calls no model.

    `settings` has the keys of config.json. "At 9" is read in their zone, or else in that of `now`.
    """
    chosen = parse_settings({**(settings or {}), "llmConfirm": False}, "settings")
    now = now or datetime.now(chosen.zone)
    if now.tzinfo is None:
        now = now.replace(tzinfo=chosen.zone)
    found = detect(text, now=now.astimezone(chosen.zone) if chosen.timezone else now, settings=chosen)
    return [Promise(each.text, each.trigger.value, each.score, each.due_at) for each in found.promises]


class Keeper:
    """Keeps your agent's promises, on threads of its own, for as long as its `with` block runs.

    `wake` runs the agent on `Wake.prompt` and returns its reply. If it returns None, pass the reply to
    `turn_ended` later, with the `wake_id`. If it raises, it is tried again. It may be `async`: it then runs
    on the event loop in which the block was entered.

    `name` tells this program's conversations from those of others in the same home. `settings` has the
    keys of config.json, and is used in place of that file.
    """

    def __init__(
        self,
        wake: WakeFunction,
        *,
        name: str = "default",
        home: str | PathLike[str] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        folder = fspath(home) if home else None
        self._wake = wake
        self._runtime = f"python:{name}"
        self._home = Home.find(folder, folder)
        self._settings = None if settings is None else parse_settings(dict(settings), "settings")
        self._running: keeper.Keeper | None = None
        self._endings = ExitStack()

    def __enter__(self) -> Self:
        return self._start(_running_loop())

    def __exit__(self, *_: object) -> None:
        self._running = None
        self._endings.close()

    async def __aenter__(self) -> Self:
        return await asyncio.to_thread(self._start, asyncio.get_running_loop())

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.__exit__)

    def turn_started(self, conversation_id: str) -> None:
        """The conversation is busy, and is not woken until `turn_ended`."""
        self._submit(event="turn_start", conversation_id=conversation_id)

    def turn_ended(
        self,
        conversation_id: str,
        text: str,
        *,
        user_text: str | None = None,
        user_name: str | None = None,
        turn_id: str | None = None,
        wake_id: str | None = None,
        interrupted: bool = False,
        backing: list[dict[str, Any]] | None = None,
    ) -> None:
        """The agent said `text`. The other arguments are the fields of a generic event."""
        self._submit(
            event="turn_end",
            conversation_id=conversation_id,
            text=text,
            user_text=user_text,
            user_name=user_name,
            turn_id=turn_id,
            wake_id=wake_id,
            interrupted=interrupted,
            backing=backing,
        )

    def reset(self, conversation_id: str) -> None:
        """The person cleared the conversation, which cancels its oaths."""
        self._submit(event="reset", conversation_id=conversation_id)

    def oaths(self, *, include_finished: bool = False) -> list[OathView]:
        """This program's oaths, as `oathkeeper list --json` gives them."""
        entries = self._keeper.entries(finished=include_finished)
        return [oath_view(entry) for entry in entries if entry.key.runtime == self._runtime]

    def cancel(self, oath_id: str) -> None:
        self._keeper.cancel(oath_id)

    @property
    def _keeper(self) -> keeper.Keeper:
        if self._running is None:
            raise OathkeeperError("This Keeper is not running; use it inside `with Keeper(…) as keeper:`.")
        return self._running

    def _submit(self, **fields: object) -> None:
        try:
            event = GenericEvent.model_validate(fields)
        except ValidationError as error:
            raise BadEvent(f"In this turn, {explain(error)}.") from None
        running = self._keeper
        running.submit(
            event.to_event(uuid.uuid4().hex, running.clock(), runtime=self._runtime, waiting=False)
        )

    def _start(self, loop: asyncio.AbstractEventLoop | None) -> Self:
        home, fixed = self._home, self._settings
        problems = Problems(private_folder(home.state_dir))
        settings: Callable[[], Settings] = (
            (lambda: fixed) if fixed else LiveSettings(home.config_file, problems)
        )
        require_classifier(settings(), [], "settings")
        with ExitStack() as endings:
            lock = FileLock(home.state_dir / f"{digest(self._runtime)}.lock", mode=0o600, thread_local=False)
            try:
                endings.enter_context(lock.acquire(timeout=0))
            except Timeout:
                raise OathkeeperError(
                    f"Another Keeper of this name uses {home.state_dir}; give each its own `name`."
                ) from None
            running = keeper.Keeper(
                home, settings, problems, lambda host: {self._runtime: _Function(host, self._wake, loop)}
            )
            endings.callback(running.store.close)
            endings.callback(running.stop, patience=5)
            running.start()
            threading.Thread(target=_sweep, args=(running,), daemon=True).start()
            self._running, self._endings = running, endings.pop_all()
        return self


def _running_loop() -> asyncio.AbstractEventLoop | None:
    with suppress(RuntimeError):
        return asyncio.get_running_loop()
    return None


def _sweep(running: keeper.Keeper) -> None:
    """Follows the clock, and what the command line does to the store."""
    mark, seen = running.home.state_dir / CHANGE_MARK, None
    while not running.stopping.wait(1):
        running.sweep()
        if (stamp := stamp_of(mark)) != seen:
            seen = stamp
            running.changed(None)


class _Function(Runtime):
    name = "python"
    is_local = False

    def __init__(self, host: Host, wake: WakeFunction, loop: asyncio.AbstractEventLoop | None) -> None:
        super().__init__(host)
        self._function = wake
        self._loop = loop
        self._calls: set[str] = set()

    def presence(self, conversation: Conversation, route: Route) -> Presence:
        return Presence.IDLE

    def wake(self, delivery: Delivery) -> Outcome:
        wake = Wake(
            delivery.wake.id,
            delivery.conversation.key.conversation_id,
            delivery.prompt,
            delivery.wake.oath_ids,
        )
        self._calls.add(wake.id)
        try:
            reply = self._function(wake)
            if inspect.isawaitable(reply):
                reply = self._await(reply)
        except Exception as error:
            return Refused(f"the wake function raised {error!r}")
        finally:
            self._calls.discard(wake.id)
        return Replied(reply) if isinstance(reply, str) else Accepted()

    def receipt(self, delivery: Delivery) -> Outcome | None:
        return Deferred("the wake function is still running") if delivery.wake.id in self._calls else None

    def _await(self, reply: Awaitable[str | None]) -> str | None:
        async def finish() -> str | None:
            return await reply

        if self._loop is None:
            return asyncio.run(finish())
        return asyncio.run_coroutine_threadsafe(finish(), self._loop).result()
