"""Having the system start the daemon at login, so that oaths outlive a reboot."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from oathkeeper.model.errors import OathkeeperError
from oathkeeper.system import client, native, programs
from oathkeeper.system.home import Home
from oathkeeper.system.setup import SIGNATURE, Change, Plan, command, remove_own_file, write_own_file


@dataclass(frozen=True)
class Service:
    """A file for the system's service manager, and the commands that work it."""

    path: Path
    text: str
    is_active: list[str]
    prepare: list[str]
    """May fail."""
    start: list[str]
    stop: list[str]


def install(home: Home) -> Plan:
    service = _service(home)
    changes = write_own_file(service.path, service.text, "starts the daemon at login")
    if not shutil.which(manager := service.start[0]):
        return Plan(
            changes, warnings=[f"{manager} was not found, so the service is written and not started."]
        )
    if not changes and programs.run(service.is_active, {}).status == 0:
        return Plan()
    stop = Change("stop the daemon that a hook started, if one runs", lambda: client.stop_daemon(home))
    return Plan([*changes, stop, _run(service.prepare, check=False), _run(service.start, check=True)])


def uninstall(home: Home) -> Plan:
    service = _service(home)
    changes = remove_own_file(service.path)
    can_stop = changes and shutil.which(service.stop[0])
    return Plan([_run(service.stop, check=False), *changes] if can_stop else changes)


def _service(home: Home) -> Service:
    if service := native.service(command(home, "run"), SIGNATURE):
        return service
    raise OathkeeperError("No service manager is known for this system; have yours start `oathkeeper run`.")


def _run(arguments: list[str], *, check: bool) -> Change:
    line = " ".join(arguments)

    def apply() -> None:
        done = programs.run(arguments, {})
        if check and done.status != 0:
            raise OathkeeperError(f"`{line}` failed ({done.complaint}); install again once that is mended.")

    return Change(f"run `{line}`", apply)
