from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING

import click

from oathkeeper.cli import queries
from oathkeeper.cli.output import cells, fit, json_option, print_json, say, say_parts, terminal_width, warn
from oathkeeper.model.text import one_line
from oathkeeper.runtimes import names
from oathkeeper.system.home import Home
from oathkeeper.views import times
from oathkeeper.views.story import BADGES, place, watching

if TYPE_CHECKING:
    from oathkeeper.views.oaths import OathView


@click.command(epilog="Example: oathkeeper list --status failed --runtime codex")
@click.option(
    "-a", "--all", "finished", is_flag=True, help="Also finished and rejected ones of the last day."
)
@click.option(
    "-s",
    "--status",
    "statuses",
    metavar="STATUS",
    multiple=True,
    type=click.Choice(list(BADGES), case_sensitive=False),
    help=f"Only this status; may be repeated. One of {', '.join(BADGES)}.",
)
@click.option(
    "-r",
    "--runtime",
    "runtimes",
    metavar="RUNTIME",
    multiple=True,
    help=f"Only this runtime; may be repeated. Such as {', '.join(names())}.",
    shell_complete=lambda context, parameter, start: [name for name in names() if name.startswith(start)],
)
@click.option(
    "-c",
    "--conversation",
    metavar="ID",
    help="Only this conversation: its id, the start of one, or part of a title.",
)
@json_option
@click.pass_obj
def command(
    home: Home,
    finished: bool,
    statuses: tuple[str, ...],
    runtimes: tuple[str, ...],
    conversation: str | None,
    as_json: bool,
) -> None:
    """List the open oaths, soonest first."""
    oaths, faults, timezone = queries.oaths(home, finished=finished or bool(statuses))
    runtimes = tuple(name.lower() for name in runtimes)
    if unknown := set(runtimes) - {*names(), *(oath["runtime"] for oath in oaths)}:
        faults.append(f"There is no runtime {min(unknown)!r}; the names are {', '.join(names())}.")
    for fault in faults:
        warn(fault)
    oaths = [
        oath
        for oath in (_of_conversation(oaths, conversation) if conversation else oaths)
        if (not statuses or oath["status"] in statuses) and (not runtimes or oath["runtime"] in runtimes)
    ]
    if as_json:
        print_json(oaths)
    elif oaths:
        _print(oaths, _zone(timezone))
    elif statuses or runtimes or conversation:
        say("No oath matches." if finished or statuses else "No open oath matches; --all adds finished ones.")
    elif finished:
        say("No oaths. `oathkeeper install` connects a runtime; `oathkeeper demo` shows one at work.")
    else:
        say("No open oaths. `oathkeeper list --all` adds the last day's finished ones.")


def _of_conversation(oaths: "list[OathView]", wanted: str) -> "list[OathView]":
    """A whole id means that conversation alone, though other ids may start with it."""
    return [oath for oath in oaths if oath["conversation_id"] == wanted] or [
        oath
        for oath in oaths
        if oath["conversation_id"].startswith(wanted)
        or wanted.casefold() in (oath["conversation_title"] or "").casefold()
    ]


def _zone(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)


def _print(oaths: "list[OathView]", zone: tzinfo | None) -> None:
    """Two lines an oath on a terminal, and one in a pipe, for the sake of grep."""
    now, width = datetime.now(UTC), terminal_width()
    rows = [(oath["id"], oath["status"], _when(oath, zone, now), place(oath)) for oath in oaths]
    widths = [max(map(cells, column)) + 2 for column in zip(*rows, strict=True)]
    for oath, row in zip(oaths, rows, strict=True):
        name, status, when, where = (
            text + " " * (room - cells(text)) for text, room in zip(row, widths, strict=True)
        )
        promise = one_line(oath["promise"], 400)
        if width is None:
            say(name + status + when + where + promise)
            continue
        badge, colour = BADGES[oath["status"]]
        margin = len(name) + 12
        say_parts((name, None), (f"{badge:<12}", colour), (fit(promise, width - margin), None))
        say(" " * len(name) + fit(" · ".join(row[2:]), width - len(name)), "bright_black")


def _when(oath: "OathView", zone: tzinfo | None, now: datetime) -> str:
    if watched := watching(oath):
        return watched
    time = datetime.fromisoformat(oath["finished_at"] or oath["due_at"] or oath["created_at"])
    return f"{'ended' if oath['finished_at'] else 'due'} {times.local_and_relative(time, zone, now)}"
