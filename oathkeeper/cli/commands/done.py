import click

from oathkeeper.cli.output import say
from oathkeeper.model.text import one_line
from oathkeeper.system.home import Home


@click.command(epilog="Example: oathkeeper done 3f9a")
@click.argument("wanted", metavar="ID")
@click.pass_obj
def command(home: Home, wanted: str) -> None:
    """Complete a person's commitment, or mark an agent's oath as kept."""
    from oathkeeper.commitments.keeping import complete, find_either
    from oathkeeper.commitments.records import is_open
    from oathkeeper.ledger.ledger import Ledger
    from oathkeeper.model.records import Entry

    ledger = Ledger(home)
    found = find_either(ledger.store, wanted, ledger.find)
    if isinstance(found, Entry):
        oath = ledger.mark_kept(found).oath
        say(f"Kept: {oath.id} {one_line(oath.promise.text, 100)}")
    else:
        complete(ledger.store, found["id"], ledger.clock())
        outcome = "Done" if is_open(found) else "Already done"
        say(f"{outcome}: {found['id']} {one_line(found['description'], 100)}")
