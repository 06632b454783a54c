import click

from oathkeeper import client
from oathkeeper.cli.output import say, warn
from oathkeeper.errors import OathkeeperError
from oathkeeper.home import Home


@click.group(epilog="Example: oathkeeper store copy json postgresql://db.example/oaths")
def command() -> None:
    """Work with the store as a whole."""


@command.command(epilog="Example: oathkeeper store copy json postgresql://db.example/oaths")
@click.argument("source")
@click.argument("target")
@click.option("--overwrite", is_flag=True, help="Replace documents that the target holds in another form.")
@click.pass_obj
def copy(home: Home, source: str, target: str, overwrite: bool) -> None:
    """Copy everything from one store to another.

    SOURCE and TARGET are each `json`, for this home's files, or a postgresql:// URL. The daemon is stopped
    first, and SOURCE is left as it is.
    """
    from oathkeeper.config import parse_settings
    from oathkeeper.daemon.copying import copy_store
    from oathkeeper.stores import open_store

    if source == target:
        raise OathkeeperError("The source and the target are the same store; name two.")
    old, new = (
        open_store(home, parse_settings({} if place == "json" else {"store": place}, "Unless it is `json`"))
        for place in (source, target)
    )
    client.stop_daemon(home)
    copied = copy_store(home, old, new, overwrite=overwrite)
    for fault in old.faults():
        warn(f"Not copied: {fault}")
    say(f"Copied {copied.documents} documents.")
    if copied.conflicts:
        raise OathkeeperError(
            f"{copied.conflicts} more are already in the target in another form; --overwrite replaces them."
        )
    say('To use the copy, point the "store" setting at it (for `json`, remove that setting).')
