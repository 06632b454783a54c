import click

from oathkeeper.cli.oath_ids import id_argument, warn_if_held
from oathkeeper.cli.output import say
from oathkeeper.model.text import one_line
from oathkeeper.system.home import Home


@click.command(epilog="Example: oathkeeper deliver 3f9a")
@id_argument
@click.pass_obj
def command(home: Home, oath_id: str) -> None:
    """Wake the agent for an oath now, or as soon as it is idle."""
    from oathkeeper.ledger.ledger import Ledger

    ledger = Ledger(home)
    oath = ledger.deliver(oath_id).oath
    say(f"Due now: {oath.id} {one_line(oath.promise.text, 100)}")
    warn_if_held(home, ledger.paused)
