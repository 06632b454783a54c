from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import click

from oathkeeper.system.home import Home

if TYPE_CHECKING:
    from oathkeeper.keeper.loop import Loop


@click.command(epilog="Example: oathkeeper run --verbose")
@click.option("-v", "--verbose", is_flag=True, help="Print the debug log as it is written.")
@click.pass_obj
def command(home: Home, verbose: bool) -> None:
    """Run the daemon in the foreground.

    A hook starts it when it is needed, so this is for services and for watching it work.
    """
    from oathkeeper.daemon.process import run

    def serve_api(keeper: "Loop") -> AbstractContextManager[None]:
        from oathkeeper.api.server import serving

        return serving(keeper)

    run(home, serve_api, verbose=verbose)
