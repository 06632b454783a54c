"""Changing oaths from any process, whether or not a daemon runs."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from typing import Protocol

from oathkeeper.config import Settings
from oathkeeper.ledger.reader import Reader
from oathkeeper.model.errors import NotFound
from oathkeeper.model.records import Controls, Conversation, Entry, Key, Oath, Status, Watch
from oathkeeper.policy import orders
from oathkeeper.policy.moment import Moment
from oathkeeper.state import SharedStore, machine_id
from oathkeeper.system import client
from oathkeeper.system.home import Home

CHANGE_MARK = "changed"
"""A file that is touched after each change, for keepers inside other programs, which have no socket."""


class Attendant(Protocol):
    """Whoever runs the clock for the conversations that a ledger edits."""

    def attend(self, conversation: Conversation, moment: Moment) -> AbstractContextManager[None]:
        """Surrounds an edit, under the lock."""

    def saved(self, conversation: Conversation, moment: Moment) -> None:
        """Does what policy asked for in an edit, once the lock is released."""

    def changed(self, key: Key | None) -> None:
        """Looks again at that conversation, or at all."""

    def ensure_running(self) -> None: ...


class RemoteDaemon:
    """The attendant in any process that has no loop. It leaves the clock, and its alerts, to one that has."""

    def __init__(self, home: Home) -> None:
        self._home = home

    @contextmanager
    def attend(self, conversation: Conversation, moment: Moment) -> Iterator[None]:
        yield
        conversation.next_at = min(conversation.next_at or moment.now, moment.now)

    def saved(self, conversation: Conversation, moment: Moment) -> None:
        """Orders ask for nothing."""

    def changed(self, key: Key | None) -> None:
        """A daemon that starts later looks at everything anyway."""
        mark_change(self._home)
        with suppress(client.NoDaemon):
            client.ask(self._home, "changed", key=key)

    def ensure_running(self) -> None:
        client.start_daemon(self._home)


def mark_change(home: Home) -> None:
    with suppress(OSError):
        (home.state_dir / CHANGE_MARK).touch(mode=0o600)


class Ledger(Reader):
    def __init__(
        self,
        home: Home,
        clock: Callable[[], datetime] | None = None,
        settings: Callable[[], Settings] | None = None,
        attendant: Attendant | None = None,
    ) -> None:
        super().__init__(home, clock, settings)
        self.attendant = attendant or RemoteDaemon(home)
        self.on_transition: Callable[[Conversation, Oath], None] = lambda conversation, oath: None
        """Told of each oath whose status this process has changed."""

    @contextmanager
    def edit(self, key: Key) -> Iterator[tuple[Conversation, Moment]]:
        """The one way in which a conversation changes: load → policy → save, then what policy asked for."""
        settings, paused = self.settings, self.paused
        with self.store.edit(Conversation(key=key)) as conversation:
            moment = Moment(self.clock(), settings, paused)
            before = {oath.id: oath.status for oath in conversation.oaths}
            with self.attendant.attend(conversation, moment):
                yield conversation, moment
        for oath in conversation.oaths:
            if before.get(oath.id) != oath.status:
                self.on_transition(conversation, oath)
        self.attendant.saved(conversation, moment)

    def add(self, key: Key, text: str, when: datetime | None, watches: list[Watch]) -> Entry:
        with self.edit(key) as (conversation, moment):
            if watches and isinstance(self.store, SharedStore):
                conversation.watched_from = machine_id(self.home)
            added = Entry.of(conversation, orders.add(conversation, text, when, watches, moment))
        self.attendant.changed(key)
        self.attendant.ensure_running()
        return added

    def cancel(self, oath: str | Entry) -> Entry:
        return self._order(oath, lambda _, found, moment: orders.cancel(found, moment))

    def mark_kept(self, oath: str | Entry) -> Entry:
        return self._order(oath, lambda _, found, moment: orders.mark_kept(found, moment))

    def deliver(self, oath: str | Entry) -> Entry:
        entry = self._order(oath, orders.deliver)
        self.attendant.ensure_running()
        return entry

    def snooze(self, oath: str | Entry, until: datetime) -> Entry:
        return self._order(oath, lambda _, found, moment: orders.snooze(found, until, moment))

    def adopt(self, key: Key, oath: Oath) -> None:
        """Takes in an oath that was made elsewhere, unless it is here already."""
        with self.edit(key) as (conversation, _):
            if all(each.id != oath.id for each in conversation.oaths):
                conversation.oaths.append(oath)

    def set_paused(self, paused: bool) -> None:
        with self.store.edit(Controls()) as controls:
            controls.paused = paused
        self.attendant.changed(None)

    def purge(self, statuses: Collection[Status] = frozenset(Status)) -> int:
        """Removes the agents' oaths that have those statuses, and says how many. Never a person's."""
        count = 0
        for key in [each.key for each in self.store.all(Conversation) if _having(each, statuses)]:
            with self.edit(key) as (conversation, _):
                count += len(_having(conversation, statuses))
                conversation.oaths = [oath for oath in conversation.oaths if oath.status not in statuses]
        if Status.PREFILTER_REJECTED in statuses:
            count += len(self.store.rejected())
            self.store.clear_rejected()
        self.attendant.changed(None)
        return count

    def _order(self, oath: str | Entry, give: Callable[[Conversation, Oath, Moment], None]) -> Entry:
        """Returns the oath as the order left it, before the clock has moved it on."""
        entry = self.find(oath) if isinstance(oath, str) else oath
        with self.edit(entry.key) as (conversation, moment):
            stored = next((each for each in conversation.oaths if each.id == entry.oath.id), None)
            if stored is None and entry.oath.status.is_open:
                raise NotFound(
                    f"Oath {entry.oath.id} has been removed; `oathkeeper list` shows what is left."
                )
            give(conversation, stored or entry.oath, moment)
            ordered = Entry.of(conversation, (stored or entry.oath).model_copy(deep=True))
        self.attendant.changed(entry.key)
        return ordered


def _having(conversation: Conversation, statuses: Collection[Status]) -> list[Oath]:
    return [oath for oath in conversation.oaths if oath.status in statuses]
