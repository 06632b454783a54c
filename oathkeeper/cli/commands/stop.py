import click

from oathkeeper.cli.output import say
from oathkeeper.system import client
from oathkeeper.system.home import Home


@click.command(epilog="Example: oathkeeper stop")
@click.pass_obj
def command(home: Home) -> None:
    """Stop the daemon.

    Oaths stay stored, and the next hook starts it again. To stop wakes, use `oathkeeper pause`.
    """
    say("Stopped." if client.stop_daemon(home) else "The daemon is not running.")
