import json
import sys
from typing import Any

import click

from oathkeeper.cli.output import json_option, print_json, say, warn
from oathkeeper.model.errors import OathkeeperError
from oathkeeper.system.home import Home


def _complete_key(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from oathkeeper.cli.setting_names import names

    return [name for name in names() if name.startswith(start)]


@click.group(invoke_without_command=True, epilog="Example: oathkeeper config set ngramThreshold 1.5")
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Show, get and set the settings.

    A running daemon picks up changes by itself. Secrets are never shown.
    """
    if context.invoked_subcommand is None:
        context.invoke(show, as_json=as_json)


@command.command(epilog="Example: oathkeeper config show --json")
@json_option
@click.pass_obj
def show(home: Home, as_json: bool) -> None:
    """Show every setting in force."""
    from oathkeeper.cli.setting_names import flattened, shown
    from oathkeeper.config import Settings

    values = _values(home)
    if _wants_json(as_json):
        print_json(values)
        return
    defaults = dict(flattened(shown(Settings())))
    say(f"# {home.config_file}", "bright_black")
    for place, value in flattened(values):
        is_default = place in defaults and defaults[place] == value
        say(f"{'.'.join(place):<26} {_worded(value)}", None if is_default else "cyan")


@command.command(epilog="Example: oathkeeper config get retry.retries")
@click.argument("key", shell_complete=_complete_key)
@json_option
@click.pass_obj
def get(home: Home, key: str, as_json: bool) -> None:
    """Print one setting."""
    from oathkeeper.cli.setting_names import find, value_at

    value = value_at(_values(home), find(key)[0])
    if _wants_json(as_json):
        print_json(value)
    else:
        say(_worded(value))


@command.command(
    "set",
    epilog="Example: oathkeeper config set quietHours.start 22:00 quietHours.end 07:00",
    context_settings={"ignore_unknown_options": True},  # A value may be negative.
)
@click.argument("words", metavar="KEY VALUE [KEY VALUE]...", nargs=-1, shell_complete=_complete_key)
@click.pass_obj
def set_(home: Home, words: tuple[str, ...]) -> None:
    """Check and save one or more settings.

    A value is text, a number, on or off, a list with commas, or JSON. A value of - is read from
    standard input, which keeps a secret out of the shell's history.
    """
    from oathkeeper.cli.setting_names import check_keys, find, read_value

    if not words or len(words) % 2:
        raise OathkeeperError("Give each key one value, and put a value that has spaces in quotes.")
    changes = {}
    for key, text in zip(words[::2], words[1::2], strict=True):
        place, kind = find(key)
        changes[place] = read_value(_ask(key) if text == "-" else text, kind)
        check_keys(key, changes[place])
    _save(home, changes)


@command.command(epilog="Example: oathkeeper config unset quietHours")
@click.argument("key", shell_complete=_complete_key)
@click.pass_obj
def unset(home: Home, key: str) -> None:
    """Return a setting to its default, or remove an unknown key."""
    from oathkeeper.cli.setting_names import find, value_at
    from oathkeeper.config import read_document

    place = tuple(key.split("."))
    if value_at(read_document(home.config_file), place) is None:
        place = find(key)[0]
    _save(home, {place: None})


@command.command(epilog='Example: $EDITOR "$(oathkeeper config path)"')
@json_option
@click.pass_obj
def path(home: Home, as_json: bool) -> None:
    """Print where the settings file is."""
    (print_json if _wants_json(as_json) else say)(str(home.config_file))


def _wants_json(as_json: bool) -> bool:
    """`--json` may also stand before the subcommand."""
    parent = click.get_current_context().parent
    return as_json or bool(parent and parent.params.get("as_json"))


def _values(home: Home) -> dict[str, Any]:
    from oathkeeper.cli.setting_names import shown
    from oathkeeper.config import load_settings

    settings = load_settings(home.config_file)
    for warning in settings.warnings():
        warn(warning)
    return shown(settings)


def _save(home: Home, changes: dict[tuple[str, ...], object]) -> None:
    from oathkeeper.cli.setting_names import value_at
    from oathkeeper.keeper.saving import save

    if faults := save(home, changes):
        say("Saved.")
        warn(f"Still to mend: {faults[0]}")
        return
    values = _values(home)
    for place in changes:
        say(f"{'.'.join(place)} = {_worded(value_at(values, place))}")


def _ask(key: str) -> str:
    text = str(click.prompt(key, hide_input=True)) if sys.stdin.isatty() else sys.stdin.readline().strip()
    if not text:
        raise OathkeeperError(
            f"No value for {key} came on standard input; pipe one in, or give it after the key."
        )
    return text


def _worded(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
