"""Having the system start the daemon at login, so that oaths outlive a reboot."""

import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

from oathkeeper.model.errors import OathkeeperError
from oathkeeper.model.text import one_line
from oathkeeper.system import client
from oathkeeper.system.home import Home
from oathkeeper.system.setup import SIGNATURE, Change, Plan, command, remove_own_file, write_own_file

UNIT = "oathkeeper.service"
LABEL = "dev.oathkeeper.daemon"


def install(home: Home, platform: str = sys.platform) -> Plan:
    path = _path(platform)
    text = _agent(home) if platform == "darwin" else _unit(home)
    changes = write_own_file(path, text, "starts the daemon at login")
    if platform == "darwin":
        ask = ["launchctl", "list", LABEL]
        start = [["launchctl", "unload", str(path)], ["launchctl", "load", "-w", str(path)]]
    else:
        ask = ["systemctl", "--user", "is-active", UNIT]
        start = [
            ["systemctl", "--user", verb, *what]
            for verb, *what in (["daemon-reload"], ["enable", "--now", UNIT])
        ]
    if not shutil.which(start[0][0]):
        return Plan(
            changes, warnings=[f"{start[0][0]} was not found, so the service is written and not started."]
        )
    if not changes and _call(ask).returncode == 0:
        return Plan()
    stop = Change("stop the daemon that a hook started, if one runs", lambda: client.stop_daemon(home))
    return Plan([*changes, stop, _run(start[0], check=False), _run(start[1], check=True)])


def uninstall(platform: str = sys.platform) -> Plan:
    path = _path(platform)
    changes = remove_own_file(path)
    stop = (
        ["launchctl", "unload", str(path)]
        if platform == "darwin"
        else ["systemctl", "--user", "disable", "--now", UNIT]
    )
    return Plan([_run(stop, check=False), *changes] if changes and shutil.which(stop[0]) else changes)


def _path(platform: str) -> Path:
    if platform == "darwin":
        return Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user" / UNIT


def _unit(home: Home) -> str:
    def quoted(word: str) -> str:
        return (
            '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n") + '"'
        )

    start = " ".join(quoted(word).replace("$", "$$") for word in command(home, "run"))
    # A service has a bare PATH, and wakes need the runtimes' programs.
    # KillMode leaves a woken agent's turn running when the daemon stops.
    return f"""\
# {SIGNATURE}.
[Unit]
Description=Oath Keeper

[Service]
ExecStart={start}
Environment={quoted("PATH=" + os.environ.get("PATH", os.defpath))}
KillMode=process
Restart=on-failure
RestartSec=30

[Install]
WantedBy=default.target
"""


def _agent(home: Home) -> str:
    agent = {
        "Label": LABEL,
        "ProgramArguments": command(home, "run"),
        "EnvironmentVariables": {"PATH": os.environ.get("PATH", os.defpath)},
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 30,
        "AbandonProcessGroup": True,
    }
    return plistlib.dumps(agent).decode() + f"<!-- {SIGNATURE}. -->\n"


def _run(arguments: list[str], *, check: bool) -> Change:
    line = " ".join(arguments)

    def apply() -> None:
        done = _call(arguments)
        if check and done.returncode:
            raise OathkeeperError(
                f"`{line}` failed ({one_line(done.stderr, 600)}); install again once that is mended."
            )

    return Change(f"run `{line}`", apply)


def _call(arguments: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True)
