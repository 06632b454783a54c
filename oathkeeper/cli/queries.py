"""Reads that go to the daemon if one runs, which saves loading the store's code, and else to the store."""

import gc
from typing import TYPE_CHECKING, Any, NamedTuple

from oathkeeper.system import client
from oathkeeper.system.home import Home

if TYPE_CHECKING:
    from oathkeeper.views.oaths import OathView


class Listing(NamedTuple):
    oaths: "list[OathView]"
    faults: list[str]
    """A sentence for each document that could not be read."""
    timezone: str | None


def oaths(home: Home, *, finished: bool) -> Listing:
    try:
        answer = client.ask(home, "list", finished=finished)
    except client.NoDaemon:
        from oathkeeper.ledger.reader import Reader
        from oathkeeper.views.oaths import oath_view

        reader = Reader(home)
        gc.disable()  # Oaths hold no cycles, and the search for some grows faster than their number.
        try:
            views = [oath_view(entry) for entry in reader.entries(finished=finished)]
        finally:
            gc.enable()
        return Listing(views, reader.store.faults(), reader.settings.timezone)
    return Listing(answer["oaths"], answer["faults"], answer.get("timezone"))


def status(home: Home) -> dict[str, Any]:
    try:
        return dict(client.ask(home, "status"))
    except client.NoDaemon:
        from oathkeeper.ledger.reader import Reader
        from oathkeeper.ledger.status import status
        from oathkeeper.system.problems import Problems

        report = status(Reader(home), Problems(home.state_dir), running=False)
        if client.is_daemon_alive(home):
            report["warnings"].append(
                "A daemon exists but does not answer: it is starting, stopping or stuck."
            )
        return report
