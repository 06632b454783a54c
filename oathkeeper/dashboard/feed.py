"""What the dashboard shows, read from the store. It needs no daemon."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from operator import attrgetter

from oathkeeper.commitments import Commitments, Query, get_commitments
from oathkeeper.config import Settings, load_settings
from oathkeeper.dashboard.cards import OathCard
from oathkeeper.dashboard.switches import model_in_force
from oathkeeper.ledger.ledger import Ledger
from oathkeeper.model.errors import NewerFormat, OathkeeperError, SettingsError
from oathkeeper.model.records import KEEP_FINISHED, Conversation, Entry, Status
from oathkeeper.system import client
from oathkeeper.system.problems import Problems


@dataclass(frozen=True)
class Snapshot:
    is_read: bool = False
    oaths: list[OathCard] = field(default_factory=list)
    counts: Counter[Status] = field(default_factory=Counter)
    query: Query | None = None
    commitments: Commitments | None = None
    """The answer to `query`."""
    settings: Settings = field(default_factory=Settings)
    model: str | None = None
    running: bool = False
    paused: bool = False
    errors: list[str] = field(default_factory=list)
    skew: timedelta = timedelta()
    """How far the store's clock is ahead of this machine's."""

    @property
    def now(self) -> datetime:
        """In the person's zone. Asking the store for the time could block."""
        return (datetime.now(UTC) + self.skew).astimezone(self.settings.zone)


class Feed:
    """Each read loads only the conversations that have changed since the one before."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._revisions: dict[str, object] = {}
        self._cards: dict[str, list[OathCard]] = {}
        self._last = Snapshot()

    def read(self, query: Query | None = None) -> Snapshot:
        """If the store or the settings cannot be used, what was last read stays, under the error."""
        home = self._ledger.home
        try:
            self._last = self._read(query)
            faults = self._last.errors
        except (OathkeeperError, OSError) as error:
            faults = [str(error)]
        problems = [each["message"] for each in reversed(Problems(home.state_dir).current())]
        # The daemon may have reported the same fault, with a sentence of its own after it.
        errors = [fault for fault in faults if not any(each.startswith(fault) for each in problems)]
        return replace(self._last, running=client.is_daemon_alive(home), errors=errors + problems)

    def _read(self, query: Query | None) -> Snapshot:
        ledger, last = self._ledger, self._last
        settings, now = self._settings(), ledger.clock()
        skew = now - datetime.now(UTC)
        self._catch_up()
        since = now - KEEP_FINISHED
        every = chain(*self._cards.values(), map(OathCard.of, ledger.store.rejected()))
        oaths = sorted(
            (card for card in every if card.at > since or card.status.is_open), key=attrgetter("order")
        )
        return Snapshot(
            is_read=True,
            oaths=oaths,
            counts=Counter(card.status for card in oaths),
            query=query,
            commitments=get_commitments(ledger.store, query, now=now, settings=settings) if query else None,
            settings=settings,
            model=last.model
            if last.is_read and settings == last.settings
            else model_in_force(ledger.home, settings),
            skew=skew,
            paused=ledger.paused,
            errors=ledger.store.faults(),
        )

    def _settings(self) -> Settings:
        """While the file is broken, the ledger knows only where the daemon's store is."""
        reachable = self._ledger.settings
        with suppress(SettingsError):
            return load_settings(self._ledger.home.config_file)
        return self._last.settings if self._last.is_read else reachable

    def _catch_up(self) -> None:
        store = self._ledger.store
        revisions = store.revisions(Conversation)
        for name in self._cards.keys() - revisions.keys():
            del self._cards[name]
        for name, revision in revisions.items():
            if revision != self._revisions.get(name):
                self._cards[name] = []
                with suppress(NewerFormat):  # It is among the store's faults.
                    if found := store.get(Conversation, name):
                        self._cards[name] = [OathCard.of(Entry.of(found, oath)) for oath in found.oaths]
        self._revisions = revisions
