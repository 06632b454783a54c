"""Letta Code: a mod reports its turns, and it is woken through its App Server or its headless command."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from oathkeeper.deliver.bridges import Bridge, BridgeError, NotAcknowledged, NotClaimed
from oathkeeper.model.events import Deferred, Event, Outcome, Refused, Replied, TurnEnded, Unanswered
from oathkeeper.model.records import Conversation, Key, Phase, Route
from oathkeeper.model.text import printable
from oathkeeper.runtimes.base import Answer, Delivery, Presence, RawEvent, Response, Runtime
from oathkeeper.runtimes.letta_code import headless, reports, takeover, transcripts
from oathkeeper.system.setup import Check, Plan, bridge_script, is_own_file, remove_own_file, write_own_file

MOD = "oathkeeper.mjs"
RELOAD = "Type /reload in each open Letta Code, and restart any `letta server`."
OLD_MOD = "The Oath Keeper mod is still active, so promises would be followed up twice."


class LettaCode(Runtime):
    name = "letta-code"
    reports_busy = True

    def read(self, raw: RawEvent) -> list[Event]:
        events = reports.read(raw)
        for event in events:
            if isinstance(event, TurnEnded) and (wake_id := raw.variables.get("OATHKEEPER_WAKE")):
                self._show(event.key, event.text, once=wake_id)
        return events

    def respond(self, raw: RawEvent, answer: Answer) -> Response:
        fields = {"continue": answer.prompt, "notice": answer.notice}
        return Response(json.dumps({name: value for name, value in fields.items() if value}))

    def presence(self, conversation: Conversation, route: Route) -> Presence:
        key = conversation.key
        bridge = self._host_of(conversation)
        if bridge is None:
            # An oath that was taken over has no directory to be run in until its conversation is seen.
            can_run = route or conversation.route or self.host.settings().when_closed == "hold"
            return Presence.CLOSED if can_run else Presence.PASSIVE
        if self._is_busy(key):
            return Presence.BUSY
        if server := bridge.info.get("appServer"):
            from oathkeeper.runtimes.letta_code import app_server

            return app_server.presence(server, key)
        return Presence.IDLE

    def wake(self, delivery: Delivery) -> Outcome:
        conversation, key = delivery.conversation, delivery.conversation.key
        bridge = self._host_of(conversation)
        if bridge and (server := bridge.info.get("appServer")):
            from oathkeeper.runtimes.letta_code import app_server

            return app_server.wake(server, delivery)
        live_mode = bridge.open.get(key, {}).get("mode") if bridge else None
        launch = headless.launch_for(delivery.wake.route, conversation.route, live_mode)
        if bridge:
            try:
                # The terminal's keys and PATH, which a daemon that began elsewhere lacks. Never stored.
                env = self.host.bridges.call(bridge, "environment", {}, delivery.timeout)
            except (NotClaimed, NotAcknowledged, BridgeError):
                return Refused("Letta Code did not answer")
        elif delivery.closed:
            env = headless.own_environment(launch)
        else:
            return Deferred("the conversation has just been closed")
        if self._is_busy(key):
            return Deferred("a turn has just begun")
        self.tell(key, "Oath Keeper is following up on a promise…")
        outcome = headless.wake(delivery, launch, env, self._wakes)
        if isinstance(outcome, Refused) and self._has_begun(delivery):
            outcome = Unanswered(outcome.reason)
        if isinstance(outcome, Replied):
            self._show(key, outcome.text, once=delivery.wake.id)
        elif isinstance(outcome, Unanswered):
            self.tell(key, f"Oath Keeper's follow-up got no answer: {outcome.reason}")
        return outcome

    def receipt(self, delivery: Delivery) -> Outcome | None:
        """The App Server needs none: it runs an id once, however often it is sent."""
        outcome = headless.receipt(delivery.wake.id, self._wakes)
        if isinstance(outcome, Replied):
            self._show(delivery.conversation.key, outcome.text, once=delivery.wake.id)
        return outcome

    def tell(self, key: Key, line: str) -> None:
        self._show(key, line)

    def transcript_paths(self) -> list[Path]:
        return transcripts.paths()

    def replay(self, path: Path, unreadable: Callable[[], None]) -> Iterator[Event] | None:
        return transcripts.replay(path, unreadable)

    def is_present(self) -> bool:
        return bool(shutil.which("letta"))

    def install(self) -> Plan:
        mods = _mods_folder()
        changes = write_own_file(mods / MOD, self._script(), "the mod that reports turns")
        taken = takeover.plan(self.host, mods)
        if fix := takeover.how_to_remove_old_mod(mods):
            taken.warnings.append(f"{OLD_MOD} {fix}")
        return Plan(changes + taken.changes, taken.warnings, [RELOAD] if changes else [])

    def uninstall(self) -> Plan:
        changes = remove_own_file(_mods_folder() / MOD)
        return Plan(changes, next_steps=[RELOAD] if changes else [])

    def check(self) -> list[Check]:
        mods = _mods_folder()
        if not is_own_file(mods / MOD):
            return []
        again = f"Run `oathkeeper install {self.name}`. {RELOAD}"
        if (mods / MOD).read_text("utf-8", "replace") != self._script():
            checks = [Check("mod", "error", f"{mods / MOD} is for another version or another home.", again)]
        elif complaint := _load_error(mods):
            checks = [Check("mod", "error", f"Letta Code could not load it: {complaint}", again)]
        else:
            checks = [Check("mod", "ok", f"{mods / MOD} is up to date.")]
        if os.environ.get("LETTA_DISABLE_MODS", "").lower() in ("1", "true", "yes"):
            checks.append(Check("mod", "error", "Mods are turned off.", "Unset LETTA_DISABLE_MODS."))
        if not self.is_present():
            checks.append(Check("program", "warning", "`letta` is not on the PATH.", "Install Letta Code."))
        if fix := takeover.how_to_remove_old_mod(mods):
            checks.append(Check("old mod", "warning", OLD_MOD, fix))
        return checks

    @property
    def _wakes(self) -> Path:
        return self.host.home.state_dir / "letta-wakes"

    def _script(self) -> str:
        return bridge_script(self.host.home, self.name, __name__, "mod.mjs", self.host.tools())

    def _host_of(self, conversation: Conversation) -> Bridge | None:
        """An App Server that has restarted names no conversation until its first turn, yet hosts them all."""
        route = conversation.route
        holder = self.host.bridges.holding(conversation.key)
        if holder or route.get("surface") != "server":
            return holder
        return self.host.bridges.find(
            self.name,
            lambda bridge: "appServer" in bridge.info and bridge.info["backend"] == route.get("backend"),
        )

    def _is_busy(self, key: Key) -> bool:
        """In any program that has it open. An App Server is asked instead, as it tells no mod of a stop."""
        return bool(
            self.host.bridges.find(
                self.name,
                lambda each: each.open.get(key, {}).get("busy", False) and "appServer" not in each.info,
            )
        )

    def _has_begun(self, delivery: Delivery) -> bool:
        latest = self.host.store.get(Conversation, delivery.conversation.name)
        return bool(latest and latest.wake and latest.wake.phase == Phase.ACCEPTED)

    def _show(self, key: Key, text: str, once: str | None = None) -> None:
        bridges = self.host.bridges
        terminal = bridges.find(
            self.name, lambda each: key in each.open and each.info["surface"] == "terminal"
        )
        if terminal and text.strip():
            bridges.notify(terminal, "show", {"text": printable(text), "id": once})


def _mods_folder() -> Path:
    chosen = os.environ.get("LETTA_MODS_DIR", "").strip()
    return Path(chosen) if chosen else Path.home() / ".letta" / "mods"


def _load_error(mods: Path) -> str | None:
    """Letta Code reports a mod that fails to load nowhere but in this file."""
    path = mods / "diagnostics" / "latest.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        if path.stat().st_mtime >= (mods / MOD).stat().st_mtime:
            for entry in json.loads(path.read_bytes())["report"]["diagnostics"]:
                if MOD in json.dumps(entry) and entry["severity"] == "error":
                    return str(entry["message"])
    return None
