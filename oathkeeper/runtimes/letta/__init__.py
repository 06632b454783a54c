"""The Letta API server. It has no hooks, so it is polled."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from oathkeeper.config import Settings
from oathkeeper.model.errors import OathkeeperError, SettingsError
from oathkeeper.model.events import Event, Outcome, Refused, Unconfirmed
from oathkeeper.model.records import Conversation, Route, digest
from oathkeeper.runtimes.base import Delivery, Host, Presence, Runtime
from oathkeeper.runtimes.letta.address import NOT_SET_UP, Address, find_address
from oathkeeper.runtimes.letta.cursor import open_cursors
from oathkeeper.system.setup import Change, Check, Plan

if TYPE_CHECKING:
    from oathkeeper.detect.llm import Classifier
    from oathkeeper.runtimes.letta.api import Api

log = logging.getLogger(__name__)

GLANCE_SECONDS = 1
LEASE_MARGIN_SECONDS = 30
CHECK_SECONDS = 10


class Letta(Runtime):
    """httpx is slow to import, so the modules that use it are loaded only once a server is set."""

    name = "letta"
    is_local = False
    reports_busy = True

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._read_up_to = datetime.min.replace(tzinfo=UTC)
        self._hurry = threading.Event()

    def watch(self) -> None:
        last_poll, last_settings = 0.0, None
        while True:
            settings = self.host.settings()
            is_due = time.monotonic() >= last_poll + settings.poll_seconds
            if is_due or self._hurry.is_set() or settings is not last_settings:
                self._hurry.clear()
                last_poll, last_settings = time.monotonic(), settings
                try:
                    self._poll(settings)
                except OathkeeperError as error:
                    self.host.problems.report(self.name, str(error))
                except Exception as error:
                    log.exception("the poll failed")
                    self.host.problems.report(self.name, f"The Letta server could not be polled ({error!r}).")
                else:
                    self.host.problems.clear(self.name)
            if self.host.stopping.wait(min(settings.poll_seconds, GLANCE_SECONDS)):
                return

    def _poll(self, settings: Settings) -> None:
        if not (address := find_address(settings)):
            return
        from oathkeeper.runtimes.letta import api, poller

        now = datetime.now(UTC)
        role = f"letta {digest(address.url, address.agent_ids)}"
        if not self.host.leads(role, 3 * settings.poll_seconds + LEASE_MARGIN_SECONDS):
            self._read_up_to = now - timedelta(seconds=settings.poll_seconds)
            return
        try:
            with self._connect() as server:
                poller.poll(self.host, server, open_cursors(self.host.store, address, now))
        except api.FAILURES as error:
            raise OathkeeperError(api.describe(error)) from None
        finally:
            self._read_up_to = now
        self.host.reached(self.name)

    def can_wake(self) -> bool:
        with suppress(SettingsError):
            return self._address() is not None
        return False

    def presence(self, conversation: Conversation, route: Route) -> Presence:
        from oathkeeper.runtimes.letta import api, waking

        try:
            with self._connect() as server:
                run = waking.latest_run(server, conversation.key)
                if waking.is_busy(server, conversation.key, run):
                    return Presence.BUSY
        except (*api.FAILURES, SettingsError):
            return Presence.IDLE
        if run and run.completed_at and run.completed_at > self._read_up_to:
            # A turn that has not been read yet may have kept the promise.
            self._hurry.set()
            return Presence.BUSY
        return Presence.IDLE

    def wake(self, delivery: Delivery) -> Outcome:
        from oathkeeper.runtimes.letta import waking

        try:
            with self._connect(delivery.timeout) as server:
                return waking.wake(server, delivery)
        except SettingsError as error:
            return Refused(str(error))

    def receipt(self, delivery: Delivery) -> Outcome | None:
        from oathkeeper.runtimes.letta import api, waking

        try:
            with self._connect(delivery.timeout) as server:
                return waking.receipt(server, delivery)
        except SettingsError as error:
            return Unconfirmed(str(error))
        except api.FAILURES as error:
            return Unconfirmed(api.describe(error))

    def classifier(self, settings: Settings) -> "Classifier | None":
        if not (address := find_address(settings)):
            return None
        from oathkeeper.runtimes.letta.classifier import LettaClassifier

        return LettaClassifier(address, settings.classifier_agent_id, settings.classifier_model)

    def replay(self, path: Path, unreadable: Callable[[], None]) -> Iterator[Event] | None:
        from oathkeeper.runtimes.letta import saved

        return saved.replay(path, unreadable)

    def is_present(self) -> bool:
        return self._address() is not None

    def install(self) -> Plan:
        """Saves the address, because a daemon that starts later may not have this environment."""
        if not (address := self._address()):
            return Plan(warnings=[NOT_SET_UP])
        section: dict[str, object] = {
            "baseUrl": address.url,
            "agentIds": list(address.agent_ids),
            "conversationIds": list(address.conversation_ids),
        }
        is_saved = self.host.settings().letta.base_url
        steps = ["Keep the daemon running, with `oathkeeper service install` or `oathkeeper run`."]
        if address.key:
            steps.append("The key is not saved: give the daemon LETTA_API_KEY, or put it in oath-env.json.")
        section = {name: value for name, value in section.items() if value}
        return Plan([] if is_saved else [self._change("save the server in", section)], next_steps=steps)

    def uninstall(self) -> Plan:
        settings = self.host.settings()
        changes = [self._change("remove the server from", None)] if settings.letta.base_url else []
        if find_address(Settings()):
            still = "A daemon that sees LETTA_BASE_URL, in its environment or oath-env.json, goes on polling."
            return Plan(changes, warnings=[still])
        return Plan(changes)

    def check(self) -> list[Check]:
        if not (address := self._address()):
            return []
        from oathkeeper.runtimes.letta import api

        try:
            with self._connect(CHECK_SECONDS) as server:
                server.rows("runs", "", limit=1)
                chosen = [("agents", each) for each in address.agent_ids]
                chosen += [
                    ("conversations", each) for each in address.conversation_ids if each != api.DEFAULT
                ]
                missing = [name for kind, name in chosen if not server.find(kind, name)]
        except api.FAILURES as error:
            finding, _, fix = api.describe(error).rpartition("; ")
            return [Check("Letta server", "error", f"{finding}.", fix[0].upper() + fix[1:])]
        if missing:
            fix = (
                'Correct the ids under "letta" in the settings, or LETTA_AGENT_ID and LETTA_CONVERSATION_ID.'
            )
            return [Check("Letta server", "error", f"It has no {' or '.join(missing)}.", fix)]
        return [Check("Letta server", "ok", "It answers, and lists its runs.")]

    def _address(self) -> Address | None:
        return find_address(self.host.settings())

    def _connect(self, timeout: float | None = None) -> "closing[Api]":
        from oathkeeper.runtimes.letta.api import Api

        if not (address := self._address()):
            raise SettingsError(NOT_SET_UP)
        return closing(Api(address, timeout or self.host.settings().retry.timeout_seconds))

    def _change(self, what: str, section: object) -> Change:
        host = self.host
        return Change(f"{what} {host.home.config_file}", lambda: host.save_settings({("letta",): section}))
