"""Showing a plan, asking, and carrying it out."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from oathkeeper import runtimes
from oathkeeper.cli.output import say, warn
from oathkeeper.model.errors import OathkeeperError
from oathkeeper.model.text import printable
from oathkeeper.system.home import Home

if TYPE_CHECKING:
    from oathkeeper.system.setup import Plan

F = TypeVar("F", bound=Callable[..., Any])

runtimes_argument = click.argument(
    "names", metavar="[RUNTIME]...", nargs=-1, type=click.Choice(runtimes.names())
)


def consent_options(function: F) -> F:
    function = click.option("--dry-run", is_flag=True, help="Show what would change, and stop.")(function)
    return click.option("-y", "--yes", is_flag=True, help="Do not ask.")(function)


def carry_out(home: Home, planners: "dict[str, Callable[[], Plan]]", *, yes: bool, dry_run: bool) -> bool:
    """Returns whether the plans are now in force. One that fails stops no other, and we exit with 1."""
    from oathkeeper.runtimes.install import folders

    plans: dict[str, Plan] = {}
    failed = []

    def attempt(name: str, step: Callable[[str], None]) -> None:
        try:
            step(name)
        except (OathkeeperError, OSError) as error:
            click.echo(f"Error: {name}: {printable(str(error))}", err=True)
            failed.append(name)

    def show(name: str) -> None:
        plan = plans[name] = planners[name]()
        say(f"{name}:" if plan.changes else f"{name}: nothing to change.")
        for change in plan.changes:
            say(f"  {change.description}")
        for warning in plan.warnings:
            warn(warning)

    def apply(name: str) -> None:
        for change in plans[name].changes:
            if change.writes:
                folders.note_missing(home, change.writes)
            change.apply()
        if plans[name].changes:
            folders.remove_emptied(home)
            say(f"{name}: done.", "green")
        elif plans[name].next_steps and len(plans) > 1:
            say(f"{name}:")
        for step in plans[name].next_steps:
            say(f"  {step}")

    for name in planners:
        attempt(name, show)
    agreed = not dry_run and (yes or not any(plan.changes for plan in plans.values()) or _ask())
    for name in plans if agreed else ():
        attempt(name, apply)
    if failed:
        raise click.exceptions.Exit(1)
    return agreed


def _ask() -> bool:
    if not sys.stdin.isatty():
        raise OathkeeperError(
            "Nothing was changed, as there is no terminal to ask on; add --yes to go ahead."
        )
    return click.confirm("Make these changes?", default=True)
