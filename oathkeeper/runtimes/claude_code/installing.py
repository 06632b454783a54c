"""Claude Code's settings, and the checks that they work."""

import json
import os
import shlex
from functools import partial
from pathlib import Path
from typing import Any

from oathkeeper.model.errors import OathkeeperError
from oathkeeper.runtimes.base import Installer
from oathkeeper.runtimes.claude_code import sessions
from oathkeeper.runtimes.claude_code.mailbox import WAKE_STATUS, watch_request
from oathkeeper.runtimes.hooked import NO_CONVERSATION, TRIAL
from oathkeeper.runtimes.install import json5_text
from oathkeeper.runtimes.install.hooks_file import (
    SERVER,
    harmless_command,
    hook,
    hooks_file,
    is_our_server,
    server,
)
from oathkeeper.runtimes.install.settings_file import SettingsFile
from oathkeeper.system import programs
from oathkeeper.system.home import Home
from oathkeeper.system.setup import Check, Plan, shell_command

NAME = "claude-code"
TESTED_VERSION = "2.1.358"
HOOK_SECONDS = 30
RESTART = "Restart any open Claude Code session, so that it can be woken while idle."


class Setup(Installer):
    program = "claude"

    def install(self) -> Plan:
        home = self.host.home
        changes = _hooks(home).install()
        steps = [RESTART] if changes else []
        warnings = [check.finding for check in _switched_off(home)]
        return Plan(changes + _server(home).install(), warnings, steps)

    def uninstall(self) -> Plan:
        return Plan(_hooks(self.host.home).uninstall() + _server(self.host.home).uninstall())

    def check(self) -> list[Check]:
        home = self.host.home
        hooks, tools = _hooks(home), _server(home)
        if not (hooks.mentions_us() or tools.mentions_us()):
            return []
        program = programs.check_version("claude", TESTED_VERSION, {})
        checks = [program, hooks.check("hooks", NAME, is_vital=True), *_switched_off(home)]
        checks.append(tools.check("tools", NAME, is_vital=False))
        if program.level != "error":
            done = programs.run(sessions.LIST, {})
            checks.append(
                programs.check_command("wake", sessions.LIST, done, sessions.parse(done) is not None)
            )
            if self.host.settings().when_closed == "resume":
                trial = sessions.resume_command(NO_CONVERSATION, "default", TRIAL)
                done = programs.run(trial, {})
                is_understood = done.status == 0 or "No conversation found" in done.stderr
                checks.append(programs.check_command("resume", trial[:3], done, is_understood))
        return checks


def _hooks(home: Home) -> SettingsFile:
    command = shell_command(home, "hook", NAME)

    def watching(event: str) -> str:
        return f"{command} >/dev/null; printf '%s\\n' {shlex.quote(json.dumps(watch_request(home, event)))}"

    commands = {
        # Anyone's CwdChanged hook wipes the list of watched files, unless we repeat ours.
        **{event: watching(event) for event in ("SessionStart", "CwdChanged")},
        **dict.fromkeys(
            ("UserPromptSubmit", "Stop", "StopFailure", "SessionEnd"), harmless_command(home, NAME)
        ),
    }
    hooks = {event: hook(each, HOOK_SECONDS) for event, each in commands.items()}
    collect = f"{command}; case $? in {WAKE_STATUS}) exit 2;; esac; exit 0"
    hooks["FileChanged"] = hook(collect, HOOK_SECONDS, asyncRewake=True)
    return hooks_file(home, sessions.folder() / "settings.json", hooks)


def _switched_off(home: Home) -> list[Check]:
    hooks = _hooks(home)
    try:
        if hooks.read(json5_text.load_strict).get("disableAllHooks") is not True:
            return []
    except OathkeeperError:
        return []
    finding = f'"disableAllHooks" is set in {hooks.path}, so no turn reaches oathkeeper.'
    return [Check("hooks", "error", finding, 'Remove "disableAllHooks" from that file.')]


def _server(home: Home) -> SettingsFile:
    path = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"
    add = partial(_add_server, {"type": "stdio", **server(home, NAME)})
    return SettingsFile(home, path, "oathkeeper's MCP server", add, _remove_server)


def _add_server(wanted: dict[str, Any], text: str) -> str:
    found = _servers(text).get(SERVER)
    if found is None:
        return json5_text.put(text, ["mcpServers", SERVER], wanted)
    # A server of this name that the person set up stays theirs.
    if not is_our_server(found) or found == found | wanted:
        return text
    return json5_text.put(text, ["mcpServers", SERVER], found | wanted)


def _remove_server(text: str) -> str:
    return (
        json5_text.drop(text, ["mcpServers", SERVER]) if is_our_server(_servers(text).get(SERVER)) else text
    )


def _servers(text: str) -> dict[str, Any]:
    servers = json5_text.load_strict(text).get("mcpServers", {})
    if not isinstance(servers, dict):
        raise ValueError('"mcpServers" is not an object')
    return servers
