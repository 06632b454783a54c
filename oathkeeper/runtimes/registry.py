"""Making the adapters."""

import threading
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from oathkeeper.config import Settings, load_settings
from oathkeeper.deliver.bridges import Bridges
from oathkeeper.runtimes import ADAPTERS
from oathkeeper.runtimes.base import Host, Runtime, SaveSettings
from oathkeeper.state import open_store
from oathkeeper.system.home import Home
from oathkeeper.system.problems import Problems


def load(host: Host) -> dict[str, Runtime]:
    return {name: resolve_name(adapter)(host) for name, adapter in ADAPTERS.items()}


def _not_here(_: object) -> None:
    raise RuntimeError("this process does not do that")


def offline(
    home: Home,
    settings: Settings | None = None,
    tools: Callable[[], list[dict[str, Any]]] = list,
    save_settings: SaveSettings = _not_here,
) -> dict[str, Runtime]:
    """Adapters for a process that is not the daemon: they install, check and replay, and hear no events."""
    chosen = settings or load_settings(home.config_file)

    return load(
        Host(
            home=home,
            settings=lambda: chosen,
            store=open_store(home, chosen),
            problems=Problems(home.state_dir),
            bridges=Bridges(on_change=lambda runtime: None, warm_up=0),
            submit=_not_here,
            save_settings=save_settings,
            reached=lambda runtime: None,
            tools=tools,
            leads=lambda role, seconds: False,
            stopping=threading.Event(),
        )
    )
