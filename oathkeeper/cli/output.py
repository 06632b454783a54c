"""Printing. Everything passes through here, so that no agent's words can command the terminal."""

import json
from datetime import UTC, datetime

import click

from oathkeeper.text import printable, span

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def say(text: str = "", colour: str | None = None) -> None:
    click.secho(printable(text), fg=colour)


def warn(text: str) -> None:
    click.secho(f"Warning: {printable(text)}", fg="yellow", err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def relative(time: str | datetime) -> str:
    """ "in 5 min", or "2 h ago"."""
    moment = datetime.fromisoformat(time) if isinstance(time, str) else time
    seconds = (moment - datetime.now(UTC)).total_seconds()
    return f"in {span(seconds)}" if seconds > 0 else f"{span(-seconds)} ago"
