"""A program's own function as a runtime."""

import asyncio
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from oathkeeper.deliver.waker import Delivery, Presence, Waker
from oathkeeper.model.events import Accepted, Outcome, Refused, Replied, Unanswered, Undeliverable
from oathkeeper.model.records import Conversation, Route
from oathkeeper.model.text import one_line
from oathkeeper.runtimes.base import Listener, Runtime

log = logging.getLogger(__name__)

LONGEST_SILENCE_SECONDS = 600


@dataclass(frozen=True)
class Wake:
    id: str
    """The same on every retry of one wake, across restarts too."""
    conversation_id: str
    prompt: str
    """Give this to the agent as its next message."""
    oath_ids: list[str]


WakeFunction = Callable[[Wake], str | Awaitable[str | None] | None]


def runtime(wake: WakeFunction, loop: asyncio.AbstractEventLoop | None) -> Runtime:
    return Runtime("python", Listener(), Function(wake, loop), is_local=False)


class Function(Waker):
    def __init__(self, wake: WakeFunction, loop: asyncio.AbstractEventLoop | None) -> None:
        self._function = wake
        self._loop = loop

    def presence(self, conversation: Conversation, route: Route) -> Presence:
        return Presence.IDLE

    def wake(self, delivery: Delivery) -> Outcome:
        """A call that outlasts the timeout has accepted its wake, and no other keeper may send it again."""
        ended, accepted = threading.Event(), threading.Event()

        def vouch() -> None:
            while not ended.wait(min(delivery.timeout, LONGEST_SILENCE_SECONDS)):
                accepted.set()
                delivery.heard()

        threading.Thread(target=vouch, daemon=True).start()
        wake, key = delivery.wake, delivery.conversation.key
        try:
            reply = self._call(Wake(wake.id, key.conversation_id, delivery.prompt, list(wake.oath_ids)))
        except BaseException as error:  # An exit or a cancellation too, or the wake would stay out.
            log.exception("The wake function raised.")
            reason = f"the wake function raised {one_line(storable(repr(error)), 200)}"
            return Unanswered(reason) if accepted.is_set() else Refused(reason)
        finally:
            ended.set()
        if reply is None:
            return Accepted()
        if isinstance(reply, str):
            return Replied(storable(reply))
        return Undeliverable(f"the wake function returned a {type(reply).__name__}; return a str or None")

    def _call(self, wake: Wake) -> object:
        reply = self._function(wake)
        if not inspect.isawaitable(reply):
            return reply

        async def finish() -> object:
            return await reply

        if self._loop is None:
            return asyncio.run(finish())
        return asyncio.run_coroutine_threadsafe(finish(), self._loop).result()


def storable(text: str) -> str:
    """A stream that is cut through an emoji leaves half a surrogate pair, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()
