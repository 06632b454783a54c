"""Codex's settings, and the checks that they work."""

from functools import partial
from pathlib import Path

from oathkeeper.runtimes.codex import app_server, config_file, threads
from oathkeeper.runtimes.install.hooks_file import harmless_command, hook, hooks_file, is_ours, server
from oathkeeper.runtimes.install.settings_file import SettingsFile
from oathkeeper.system import programs
from oathkeeper.system.home import Home
from oathkeeper.system.setup import Check, Plan

NAME = "codex"
TESTED_VERSION = "0.177.3"
HOOK_SECONDS = {"SessionStart": 30, "UserPromptSubmit": 30, "Stop": 30, "Interrupt": 3, "SessionEnd": 3}
"""Codex allows the last two no more. Any change to a hook makes the person approve it again."""
APPROVE = (
    "Start `codex` and approve oathkeeper's hooks under “Hooks need review”, or with /hooks. "
    "Until then Codex skips them in silence."
)


def install(home: Home) -> Plan:
    changes = _hooks(home).install()
    return Plan(changes + _server(home).install(), next_steps=[APPROVE] if changes else [])


def uninstall(home: Home) -> Plan:
    return Plan(_hooks(home).uninstall() + _server(home).uninstall())


def check(home: Home, trial_queue: list[str], trial_resume: list[str] | None) -> list[Check]:
    """The trials are the commands that wake a thread, for one that does not exist."""
    hooks, tools = _hooks(home), _server(home)
    if not (hooks.mentions_us() or tools.mentions_us()):
        return []
    program = programs.check_version("codex", TESTED_VERSION, {})
    checks = [program, hooks.check("hooks", NAME, is_vital=True), tools.check("tools", NAME, is_vital=False)]
    if program.level == "error":
        return checks
    if checks[1].level == "ok":
        checks.append(_check_trust())
    done = programs.run(trial_queue, {})
    is_understood = done.status == 0 or "no rollout found" in done.stderr
    checks.append(programs.check_command("wake", trial_queue[:2], done, is_understood))
    if trial_resume:
        # `--help` is read last, and makes sure that no turn starts.
        done = programs.run([*trial_resume, "--help"], {})
        checks.append(programs.check_command("resume", ["codex", "exec", "resume"], done, done.status == 0))
    return checks


def _check_trust() -> Check:
    try:
        with app_server.private({}) as codex:
            found = codex.ask("hooks/list", cwds=[str(Path.home())])["data"][0]
            ours = [each for each in found["hooks"] if is_ours(each)]
            skipped = [
                each for each in ours if each["trustStatus"] != "trusted" or not each.get("enabled", True)
            ]
    except app_server.NoAnswer as error:
        finding = f"Codex did not say whether it trusts the hooks: {error}."
        return Check("trust", "warning", finding, "Look at /hooks in Codex.")
    if not ours:
        reasons = "".join(f" {each}" for each in [*found.get("errors", []), *found.get("warnings", [])])
        fix = "Remove `hooks = false` under [features] in config.toml, or fix what Codex reports."
        return Check("trust", "error", f"Codex does not load oathkeeper's hooks.{reasons}", fix)
    if skipped:
        finding = f"{len(skipped)} of oathkeeper's {len(ours)} hooks are not trusted, or are switched off."
        return Check("trust", "error", finding, APPROVE)
    return Check("trust", "ok", "Codex trusts oathkeeper's hooks.")


def _hooks(home: Home) -> SettingsFile:
    hooks = {event: hook(harmless_command(home, NAME), seconds) for event, seconds in HOOK_SECONDS.items()}
    return hooks_file(home, threads.folder() / "hooks.json", hooks)


def _server(home: Home) -> SettingsFile:
    add = partial(config_file.add_server, server(home, NAME))
    path = threads.folder() / "config.toml"
    return SettingsFile(home, path, "oathkeeper's MCP server", add, config_file.remove_server)
