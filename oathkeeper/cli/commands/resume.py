import click

from oathkeeper.cli.output import say
from oathkeeper.system.home import Home


@click.command(epilog="Example: oathkeeper resume")
@click.pass_obj
def command(home: Home) -> None:
    """Allow wakes again, starting with those that fell due meanwhile."""
    from oathkeeper.ledger.ledger import Ledger

    ledger = Ledger(home)
    ledger.set_paused(False)
    if ledger.entries():
        ledger.attendant.ensure_running()
    say("Resumed.")
