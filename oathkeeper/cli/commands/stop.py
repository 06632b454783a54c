import time
from contextlib import suppress

import click

from oathkeeper import client
from oathkeeper.cli.output import say
from oathkeeper.errors import OathkeeperError
from oathkeeper.home import Home

PATIENCE_SECONDS = 20


@click.command(epilog="Example: oathkeeper stop")
@click.pass_obj
def command(home: Home) -> None:
    """Stop the daemon.

    Oaths stay stored, and the next hook starts it again. To stop wakes, use `oathkeeper pause`.
    """
    if not client.is_daemon_alive(home):
        say("The daemon is not running.")
        return
    deadline = time.monotonic() + PATIENCE_SECONDS
    while client.is_daemon_alive(home):
        if time.monotonic() > deadline:
            raise OathkeeperError(f"The daemon does not answer; end the process that {home.log_file} names.")
        with suppress(client.NoDaemon):
            client.ask(home, "stop", timeout=2)
        time.sleep(0.05)
    say("Stopped.")
