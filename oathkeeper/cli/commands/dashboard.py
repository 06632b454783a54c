import os
import sys

import click

from oathkeeper.cli.output import json_option, say
from oathkeeper.system.home import Home


@click.command(epilog="Example: oathkeeper dashboard")
@click.option("--plain", is_flag=True, help="Print the list, as `list --all` does, and stop.")
@json_option
@click.option("--purge", is_flag=True, help="Remove all oaths, and stop. On a terminal it asks first.")
@click.option("--commitments", is_flag=True, help="With --purge, remove people's commitments too.")
@click.option("-y", "--yes", is_flag=True, help="With --purge, do not ask.")
@click.pass_context
def command(
    context: click.Context, plain: bool, as_json: bool, purge: bool, commitments: bool, yes: bool
) -> None:
    """Watch and steer the oaths, live.

    Press ? there for the keys. In a pipe it prints the plain list.
    """
    if commitments and not purge:
        raise click.UsageError("--commitments goes with --purge; to look at them, press Tab in the dashboard")
    if purge:
        _purge(context.obj, commitments, yes)
    elif plain or as_json or not _has_terminal():
        from oathkeeper.cli.commands.list import command as list_

        context.invoke(list_, finished=True, as_json=as_json)
    else:
        _open(context.obj)


def _has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def _open(home: Home) -> None:
    from oathkeeper.dashboard.app import Dashboard
    from oathkeeper.ledger.ledger import Ledger

    app = Dashboard(Ledger(home))
    app.run()
    if app.last_purge and not app.last_purge.done():
        say("Still removing oaths; this ends when they are gone.")
    if app.return_code:
        raise click.exceptions.Exit(app.return_code)


def _purge(home: Home, commitments: bool, yes: bool) -> None:
    from oathkeeper.dashboard.orders import purge
    from oathkeeper.ledger.ledger import Ledger

    if not yes and sys.stdin.isatty():
        click.confirm(f"Remove all oaths{' and all commitments' * commitments} for good?", abort=True)
    say(purge(Ledger(home), commitments))
