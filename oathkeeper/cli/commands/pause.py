import click

from oathkeeper.cli.output import say
from oathkeeper.system.home import Home


@click.command(epilog="Example: oathkeeper pause")
@click.pass_obj
def command(home: Home) -> None:
    """Stop every wake. Promises are still noted."""
    from oathkeeper.ledger.ledger import Ledger

    Ledger(home).set_paused(True)
    say("Paused: nothing is woken until `oathkeeper resume`.")
