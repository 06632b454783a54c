from functools import partial

import click

from oathkeeper.cli.changes import carry_out, consent_options, runtimes_argument
from oathkeeper.system.home import Home


@click.command(epilog="Example: oathkeeper uninstall letta-code")
@runtimes_argument
@consent_options
@click.pass_obj
def command(home: Home, names: tuple[str, ...], yes: bool, dry_run: bool) -> None:
    """Disconnect the runtimes that you name, or else all. Your oaths and settings stay."""
    from oathkeeper.config import Settings, load_settings
    from oathkeeper.keeper import saving
    from oathkeeper.model.errors import SettingsError
    from oathkeeper.runtimes import registry

    try:
        settings = load_settings(home.config_file)
    except SettingsError:
        settings = Settings()  # Broken settings must not stand in the way of leaving.
    installers = registry.installers(
        registry.offline(home, settings, save_settings=partial(saving.save, home))
    )
    planners = {name: each.uninstall for name, each in installers.items() if name in names or not names}
    carry_out(home, planners, yes=yes, dry_run=dry_run)
