from contextlib import closing

import click

from oathkeeper.cli.output import say, warn
from oathkeeper.model.errors import OathkeeperError
from oathkeeper.system import channel, client
from oathkeeper.system.home import Home

EXAMPLE = "Example: oathkeeper store copy json postgresql://db.example/oaths --switch"


@click.group(epilog=EXAMPLE)
def command() -> None:
    """Work with the store as a whole."""


@command.command(epilog=EXAMPLE)
@click.argument("source")
@click.argument("target")
@click.option("--overwrite", is_flag=True, help="Replace documents that the target holds in another form.")
@click.option("--switch", is_flag=True, help='Then point the "store" setting at the target.')
@click.pass_obj
def copy(home: Home, source: str, target: str, overwrite: bool, switch: bool) -> None:
    """Copy everything from one store to another.

    SOURCE and TARGET are each `json`, for this home's files, or a postgresql:// URL. SOURCE is left as it is.
    This home's daemon is stopped, and turns that end during the copy wait in its inbox.
    """
    from filelock import FileLock, Timeout

    from oathkeeper.config import parse_settings
    from oathkeeper.keeper import saving
    from oathkeeper.ledger.copying import copy_store
    from oathkeeper.state import open_store
    from oathkeeper.system.files import private_folder

    if source == target:
        raise OathkeeperError("The source and the target are the same store; name two.")
    if not all(place == "json" or place.startswith("postgres") for place in (source, target)):
        raise OathkeeperError("Name each store as `json` or as a postgresql:// URL.")
    urls = [None if place == "json" else place for place in (source, target)]
    old, new = (open_store(home, parse_settings({"store": url}, "Not copied")) for url in urls)
    lock = FileLock(private_folder(home.state_dir) / channel.DAEMON_LOCK, mode=0o600)
    with closing(old), closing(new):
        for store in (old, new):
            store.faults()  # A store that is out of reach should cost no daemon.
        had_daemon = client.stop_daemon(home)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            raise OathkeeperError("The daemon was started again at once; stop its service first.") from None
        try:
            copied = copy_store(home, old, new, overwrite=overwrite)
            if switch and not copied.conflicts:
                saving.save(home, {("store",): urls[1]})
        finally:
            lock.release()
            if had_daemon:
                client.start_daemon(home)
        for fault in old.faults():
            warn(f"Not copied: {fault}")
    say(f"Documents copied: {copied.documents:,}.")
    if copied.others:
        warn(f"Conversations with open oaths that only the target holds: {copied.others:,}. They stay there.")
    if copied.conflicts:
        raise OathkeeperError(
            f"Documents that differ in the target: {copied.conflicts:,}; --overwrite replaces them."
        )
    say("This home now uses the copy." if switch else "This home's settings are as before; see --switch.")
