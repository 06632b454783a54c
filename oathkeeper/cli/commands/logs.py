import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import click

from oathkeeper.cli.output import json_option, print_json, say
from oathkeeper.system.home import Home

_START = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}) ([A-Z]+) (.*)")
_COLOURS = {"DEBUG": "bright_black", "WARNING": "yellow", "ERROR": "red", "CRITICAL": "red"}


@click.command(epilog="Example: oathkeeper logs --follow")
@click.option(
    "-n",
    "--lines",
    "count",
    type=click.IntRange(0),
    default=50,
    metavar="N",
    help="How many of the latest entries (50).",
)
@click.option("-f", "--follow", is_flag=True, help="Go on printing; with --json, one object a line.")
@json_option
@click.pass_obj
def command(home: Home, count: int, follow: bool, as_json: bool) -> None:
    """Print the end of the daemon's debug log."""
    pieces = _pieces(home.log_file)
    entries = _entries(next(pieces))
    latest = entries[max(len(entries) - count, 0) :]
    if as_json and not follow:
        print_json([_view(entry) for entry in latest])
        return
    if not (entries or follow):
        say("The log is empty; the daemon writes it once a hook or `oathkeeper run` has started it.")
    _print(latest, as_json)
    with suppress(KeyboardInterrupt):
        while follow:
            time.sleep(0.2)
            _print(_entries(next(pieces)), as_json)


def _pieces(path: Path) -> Iterator[str]:
    """The whole lines written since the last piece, also across a rotation of the file."""
    done: dict[int, int] = {}
    while True:
        piece = b""
        reached: dict[int, int] = {}
        for part in (path.with_name(f"{path.name}.1"), path):
            with suppress(FileNotFoundError), part.open("rb") as file:
                stat = os.fstat(file.fileno())
                start = reached.get(stat.st_ino, done.get(stat.st_ino, 0))
                start = file.seek(start if start <= stat.st_size else 0)
                lines, end, _ = file.read().rpartition(b"\n")
                piece += lines + end
                reached[stat.st_ino] = start + len(lines + end)
        done = reached
        yield piece.decode(errors="replace")


def _entries(text: str) -> list[str]:
    """An entry may have several lines, as a traceback does."""
    entries: list[str] = []
    for line in text.splitlines():
        if _START.match(line) or not entries:
            entries.append(line)
        else:
            entries[-1] += f"\n{line}"
    return entries


def _view(entry: str) -> dict[str, str | None]:
    if start := _START.match(entry):
        with suppress(ValueError):
            at = datetime.fromisoformat(start[1]).astimezone().isoformat()
            return {"at": at, "level": start[2], "message": entry[start.start(3) :]}
    return {"at": None, "level": None, "message": entry}


def _print(entries: list[str], as_json: bool) -> None:
    for entry in entries:
        view = _view(entry)
        if as_json:
            click.echo(json.dumps(view))
        else:
            say(entry, _COLOURS.get(view["level"] or ""))
