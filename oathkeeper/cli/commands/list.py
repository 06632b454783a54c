import click

from oathkeeper.cli import queries
from oathkeeper.cli.output import json_option, print_json, relative, say, warn
from oathkeeper.home import Home
from oathkeeper.text import one_line


@click.command(epilog="Example: oathkeeper list --all")
@click.option(
    "-a", "--all", "finished", is_flag=True, help="Also finished and rejected ones of the last day."
)
@json_option
@click.pass_obj
def command(home: Home, finished: bool, as_json: bool) -> None:
    """List the open oaths."""
    oaths, faults = queries.oaths(home, finished=finished)
    for fault in faults:
        warn(fault)
    if as_json:
        print_json(oaths)
        return
    for oath in oaths:
        when = relative(oath["finished_at"] or oath["due_at"] or oath["created_at"])
        say(f"{oath['id']}  {oath['status']:<10}  {when:<12}  {one_line(oath['promise'], 100)}")
    if not oaths:
        say("No oaths." if finished else "No open oaths.")
