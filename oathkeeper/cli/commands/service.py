import click

from oathkeeper.cli.changes import carry_out, consent_options
from oathkeeper.system.home import Home


@click.group(epilog="Example: oathkeeper service install")
def command() -> None:
    """Start the daemon at login, so that oaths outlive a reboot."""


@command.command(epilog="Example: oathkeeper service install --dry-run")
@consent_options
@click.pass_obj
def install(home: Home, yes: bool, dry_run: bool) -> None:
    """Write and start a systemd user unit, or a launchd agent."""
    from oathkeeper.system import service

    carry_out(home, {"service": lambda: service.install(home)}, yes=yes, dry_run=dry_run)


@command.command(epilog="Example: oathkeeper service uninstall")
@consent_options
@click.pass_obj
def uninstall(home: Home, yes: bool, dry_run: bool) -> None:
    """Stop it and remove it."""
    from oathkeeper.system import service

    carry_out(home, {"service": lambda: service.uninstall(home)}, yes=yes, dry_run=dry_run)
