"""Changing oaths from any process, whether or not a daemon runs."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from oathkeeper.ledger.reader import Reader
from oathkeeper.model.errors import NotFound
from oathkeeper.model.records import Controls, Conversation, Entry, Key, Oath, Status
from oathkeeper.policy import orders
from oathkeeper.policy.moment import Moment
from oathkeeper.system import client
from oathkeeper.system.home import Home

CHANGE_MARK = "changed"
"""A file that is touched after each change, for keepers inside other programs, which have no socket."""


class Ledger(Reader):
    def __init__(self, home: Home, clock: Callable[[], datetime] | None = None) -> None:
        super().__init__(home, clock)
        self.on_transition: Callable[[Conversation, Oath], None] = lambda conversation, oath: None
        """Told of each oath whose status this process has changed."""

    def cancel(self, oath: str | Entry) -> Entry:
        with self._order(oath) as (_, entry, moment):
            orders.cancel(entry.oath, moment)
        return entry

    def mark_kept(self, oath: str | Entry) -> Entry:
        with self._order(oath) as (_, entry, moment):
            orders.mark_kept(entry.oath, moment)
        return entry

    def deliver(self, oath: str | Entry) -> Entry:
        with self._order(oath) as (conversation, entry, moment):
            orders.deliver(conversation, entry.oath, moment)
        self.ensure_daemon()
        return entry

    def snooze(self, oath: str | Entry, until: datetime) -> Entry:
        with self._order(oath) as (_, entry, moment):
            orders.snooze(entry.oath, until, moment)
        return entry

    def set_paused(self, paused: bool) -> None:
        with self.store.edit(Controls()) as controls:
            controls.paused = paused
        self.changed(None)

    def purge(self, statuses: Collection[Status] = frozenset(Status)) -> int:
        """Removes the agents' oaths that have those statuses, and says how many. Never a person's."""
        count = 0
        for key in [each.key for each in self.store.all(Conversation) if _having(each, statuses)]:
            with self._edit(key) as conversation:
                count += len(_having(conversation, statuses))
                conversation.oaths = [oath for oath in conversation.oaths if oath.status not in statuses]
        if Status.PREFILTER_REJECTED in statuses:
            count += len(self.store.rejected())
            self.store.clear_rejected()
        self.changed(None)
        return count

    def changed(self, key: Key | None) -> None:
        """Has the daemon look again at that conversation, or at all. One that starts later will anyway."""
        self.mark_change()
        with suppress(client.NoDaemon):
            client.ask(self.home, "changed", key=key)

    def mark_change(self) -> None:
        with suppress(OSError):
            (self.home.state_dir / CHANGE_MARK).touch(mode=0o600)

    def ensure_daemon(self) -> None:
        client.start_daemon(self.home)

    @contextmanager
    def _edit(self, key: Key) -> Iterator[Conversation]:
        with self.store.edit(Conversation(key=key)) as conversation:
            yield conversation
            conversation.next_at = min(conversation.next_at or self.clock(), self.clock())

    @contextmanager
    def _order(self, oath: str | Entry) -> Iterator[tuple[Conversation, Entry, Moment]]:
        entry = self.find(oath) if isinstance(oath, str) else oath
        moment = Moment(self.clock(), self.settings)
        with self._edit(entry.key) as conversation:
            stored = next((each for each in conversation.oaths if each.id == entry.oath.id), None)
            if stored is None and entry.oath.status.is_open:
                raise NotFound(
                    f"Oath {entry.oath.id} has been removed; `oathkeeper list` shows what is left."
                )
            yield conversation, Entry.of(conversation, stored or entry.oath), moment
        self.on_transition(conversation, stored or entry.oath)
        self.changed(entry.key)


def _having(conversation: Conversation, statuses: Collection[Status]) -> list[Oath]:
    return [oath for oath in conversation.oaths if oath.status in statuses]
