"""One daemon's share of the work, when several use one store. With a store of its own, all of it."""

import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime, timedelta
from functools import cached_property

from oathkeeper.errors import StoreUnavailable
from oathkeeper.files import write_atomically
from oathkeeper.home import Home
from oathkeeper.model import Conversation, Key
from oathkeeper.policy import oaths
from oathkeeper.policy.moment import Moment
from oathkeeper.problems import Problems
from oathkeeper.state import SharedStore, Store

CLAIM_EVERY_SECONDS = 0.1
MOST_CLAIMED = 100
"""A daemon claims no more than it can start on at once, so that a slow one leaves the rest to others."""

Visit = Callable[[Key], Future[None] | None]


def machine_id(home: Home) -> str:
    """Not the host name, which laptops change and containers share."""
    path = home.state_dir / "machine-id"
    if not path.exists():
        write_atomically(path, uuid.uuid4().hex.encode())
    return path.read_text().strip()


class Fleet:
    def __init__(self, store: Store, home: Home, problems: Problems, stopping: threading.Event) -> None:
        self._shared = store if isinstance(store, SharedStore) else None
        self._home = home
        self._problems = problems
        self._stopping = stopping

    @property
    def is_shared(self) -> bool:
        return self._shared is not None

    @cached_property
    def _machine(self) -> str:
        return machine_id(self._home)

    def leads(self, role: str, seconds: float) -> bool:
        return self._shared is None or self._shared.lease(role, self._machine, seconds)

    def may_wake(self, conversation: Conversation) -> bool:
        return conversation.machine is None or conversation.machine == self._machine

    def needs_alarm(self, at: datetime) -> bool:
        """With a shared store, whoever claims it first takes what lies further ahead."""
        return self._shared is None or at <= self._shared.now() + timedelta(seconds=CLAIM_EVERY_SECONDS)

    def pin(self, conversation: Conversation, moment: Moment) -> None:
        """The conversation runs on this machine. Routes that were taken on another mean nothing here."""
        if not self.may_wake(conversation):
            for oath in conversation.open_oaths:
                oaths.expire(oath, moment, "its conversation went on on another machine")
        conversation.machine = self._machine if self._shared else None

    def start_claiming(self, runtimes: list[str], visit: Visit) -> None:
        threading.Thread(target=self._claim, args=(runtimes, self._machine, visit), daemon=True).start()

    def _claim(self, runtimes: list[str], machine: str, visit: Visit) -> None:
        assert self._shared
        visits: list[Future[None]] = []
        wait = 0.0
        while not self._stopping.wait(wait):
            visits = [each for each in visits if not each.done()]
            try:
                keys = self._shared.claim_due(runtimes, machine, MOST_CLAIMED - len(visits))
            except StoreUnavailable as error:
                self._problems.report("store", str(error))
                wait = 5 * CLAIM_EVERY_SECONDS
            else:
                self._problems.clear("store")
                visits += filter(None, map(visit, keys))
                wait = CLAIM_EVERY_SECONDS
