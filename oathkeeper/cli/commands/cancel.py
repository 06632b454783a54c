import click

from oathkeeper.cli.oath_ids import id_argument
from oathkeeper.cli.output import say
from oathkeeper.model.text import one_line
from oathkeeper.system.home import Home


@click.command(epilog="Example: oathkeeper cancel 3f9a")
@id_argument
@click.pass_obj
def command(home: Home, oath_id: str) -> None:
    """Cancel an oath, so that it wakes nothing."""
    from oathkeeper.ledger.ledger import Ledger

    oath = Ledger(home).cancel(oath_id).oath
    say(f"Cancelled: {oath.id} {one_line(oath.promise.text, 100)}")
