"""Making the adapters."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NoReturn

from oathkeeper import runtimes
from oathkeeper.config import Settings, load_settings
from oathkeeper.deliver.waker import Waker
from oathkeeper.model.errors import OathkeeperError
from oathkeeper.runtimes.base import Host, Installer, Listener, Runtime
from oathkeeper.state import open_store
from oathkeeper.system.home import Home
from oathkeeper.system.problems import Problems

log = logging.getLogger(__name__)


def load(host: Host) -> dict[str, Runtime]:
    return {name: _load(name, host) for name in runtimes.names()}


def offline(home: Home, settings: Settings | None = None, **for_installers: Any) -> dict[str, Runtime]:
    """Adapters for a process that is not the daemon: they install, check and replay, and hear no events."""
    chosen = settings or load_settings(home.config_file)
    return load(
        Host(home, lambda: chosen, open_store(home, chosen), Problems(home.state_dir), **for_installers)
    )


def installers(loaded: dict[str, Runtime]) -> dict[str, Installer]:
    return {name: runtime.installer for name, runtime in loaded.items() if runtime.installer}


def _load(name: str, host: Host) -> Runtime:
    try:
        make: Callable[[Host], Runtime] = import_module(f".{name.replace('-', '_')}", __package__).runtime
        return make(host)
    except Exception as error:
        log.debug("the %s adapter did not load", name, exc_info=True)
        broken = _Broken(host, f"The {name} adapter did not load ({error!r}); mend or reinstall it.")
        return Runtime(name, broken, broken, broken, is_local=False)


@dataclass(frozen=True)
class _Broken(Listener, Waker, Installer):
    """Says so to whoever needs it: `status` through `poll`, `doctor` through `check`. Its oaths wait."""

    complaint: str

    def _fail(self, raw: object = None) -> NoReturn:
        raise OathkeeperError(self.complaint)

    read = poll = install = uninstall = check = _fail

    def can_wake(self) -> bool:
        return False
