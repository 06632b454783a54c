"""The command line. Each module in `commands/` is one command, loaded only when it is used."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from oathkeeper import __version__
from oathkeeper.errors import OathkeeperError
from oathkeeper.home import Home
from oathkeeper.text import printable


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        files = (Path(__file__).parent / "commands").glob("[a-z]*.py")
        return sorted(file.stem.rstrip("_") for file in files)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"oathkeeper.cli.commands.{cmd_name}{'_' * (cmd_name == 'import')}")
        command: click.Command = module.command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (OathkeeperError, OSError) as error:
            raise click.ClickException(printable(str(error))) from error


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Example: oathkeeper install",
)
@click.version_option(__version__, prog_name="oathkeeper", message="%(prog)s %(version)s")
@click.option("--config-dir", hidden=True)
@click.option("--state-dir", hidden=True)
@click.pass_context
def cli(context: click.Context, config_dir: str | None, state_dir: str | None) -> None:
    """Wakes an AI agent when a promise that it made falls due."""
    context.obj = Home.find(config_dir, state_dir)
    if os.environ.get("NO_COLOR"):
        context.color = False
    if context.invoked_subcommand is None:
        from oathkeeper.cli.commands.list import command

        context.invoke(command)
