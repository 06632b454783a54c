"""Saving the server's address in the settings, and the checks that it answers."""

from oathkeeper.config import Settings
from oathkeeper.runtimes.base import Installer
from oathkeeper.runtimes.letta.address import NOT_SET_UP, connect, find_address
from oathkeeper.system.setup import Change, Check, Plan

CHECK_SECONDS = 10


class Setup(Installer):
    def is_present(self) -> bool:
        return find_address(self.host.settings()) is not None

    def install(self) -> Plan:
        """Saves the address, because a daemon that starts later may not have this environment."""
        if not (address := find_address(self.host.settings())):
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
        if not (address := find_address(self.host.settings())):
            return []
        from oathkeeper.runtimes.letta import api

        try:
            with connect(self.host.settings(), CHECK_SECONDS) as server:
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

    def _change(self, what: str, section: object) -> Change:
        host = self.host
        return Change(f"{what} {host.home.config_file}", lambda: host.save_settings({("letta",): section}))
