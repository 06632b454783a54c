"""Reads that go to the daemon if one runs, which saves loading the store's code, and else to the store."""

from typing import TYPE_CHECKING, Any

from oathkeeper import client
from oathkeeper.home import Home

if TYPE_CHECKING:
    from oathkeeper.views import OathView


def oaths(home: Home, *, finished: bool) -> "tuple[list[OathView], list[str]]":
    """The oaths, and a sentence for each document that could not be read."""
    try:
        answer = client.ask(home, "list", finished=finished)
    except client.NoDaemon:
        from oathkeeper.daemon.ledger import Ledger
        from oathkeeper.views import oath_view

        ledger = Ledger(home)
        return [oath_view(entry) for entry in ledger.entries(finished=finished)], ledger.store.faults()
    return answer["oaths"], answer["faults"]


def status(home: Home) -> dict[str, Any]:
    try:
        return dict(client.ask(home, "status"))
    except client.NoDaemon:
        from oathkeeper.daemon.ledger import Ledger
        from oathkeeper.daemon.status import status
        from oathkeeper.problems import Problems

        report = status(Ledger(home), Problems(home.state_dir), running=False)
        if client.is_daemon_alive(home):
            report["warnings"].append(
                "A daemon exists but does not answer: it is starting, stopping or stuck."
            )
        return report
