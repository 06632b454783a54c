import sys
import time
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from oathkeeper.cli.output import json_option, print_json, say
from oathkeeper.model.errors import NewerFormat
from oathkeeper.model.text import one_line
from oathkeeper.system.home import Home

if TYPE_CHECKING:
    from oathkeeper.commitments import Imported
    from oathkeeper.commitments.readers.stamps import Order


QUIET_SECONDS = 1


def _time(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        started_at = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        started_at = datetime.min
    if not 1970 <= started_at.year <= 2200:
        raise click.BadParameter('give a time such as "2026-03-11 14:00" or 2026-03-11T14:00:00+01:00.')
    return started_at


class _Progress:
    """Says nothing for a second. Then it keeps one line up to date, or in a log adds one now and then."""

    def __init__(self, files: int) -> None:
        self.file = 0
        self._files = files
        self._live = sys.stderr.isatty()
        self._next_at = time.monotonic() + QUIET_SECONDS

    def show(self, share: float) -> None:
        if time.monotonic() >= self._next_at:
            self._next_at = time.monotonic() + (0.1 if self._live else 5)
            self.clear()
            click.echo(
                f"Importing file {self.file} of {self._files}: {share:.0%}", err=True, nl=not self._live
            )

    def clear(self) -> None:
        if self._live:
            click.echo("\r\x1b[K", err=True, nl=False, color=True)


@click.command(
    epilog='Example: oathkeeper import standup.vtt --me "Ines Duarte" --started-at "2026-03-11 14:00"'
)
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
)
@click.option("--me", metavar="NAME", help='Which speaker you are. The default is the setting "me".')
@click.option(
    "--started-at", metavar="TIME", callback=_time, help="When it began, if the file does not record that."
)
@click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy", "ymd"]),
    help="How to read a date such as 03/04/26, if the file does not settle that.",
)
@json_option
@click.pass_obj
def command(
    home: Home,
    paths: tuple[Path, ...],
    me: str | None,
    started_at: datetime | None,
    date_order: "Order | None",
    as_json: bool,
) -> None:
    """Find people's commitments in transcripts, given as files or folders.

    Reads transcripts, captions and chats from Zoom, Teams, Google Meet, Otter, WhatsApp, Slack, Omi and
    WhisperX, and "Name: text" logs. Only the lines that hold a commitment are kept.
    """
    from oathkeeper.commitments.importing import Importer, files_in
    from oathkeeper.commitments.transcript import BadTranscript
    from oathkeeper.ledger.ledger import Ledger

    ledger, files = Ledger(home), list(files_in(paths))
    if not files:
        raise click.ClickException("There are no files to import there; name a transcript or its folder.")
    progress = _Progress(len(files))
    importer = Importer(
        ledger.store,
        ledger.settings,
        ledger.clock(),
        me=me,
        started_at=started_at,
        date_order=date_order,
        progress=progress.show,
    )
    reports: list[dict[str, object]] = []
    for progress.file, file in enumerate(files, 1):
        progress.show(0)
        try:
            result = importer.take_file(file)
        except (BadTranscript, NewerFormat) as error:
            progress.clear()
            click.echo(f"Error: {one_line(str(error), 4000)}", err=True)
            reports.append({"file": str(file), "error": str(error)})
            continue
        progress.clear()
        reports.append({"file": str(file), **result.model_dump()})
        if not as_json:
            _report(file, result)
    failed = sum("error" in report for report in reports)
    if as_json:
        print_json(reports)
    elif len(files) > 1:
        say(f"Imported {len(files) - failed} of {len(files)} files.")
    sys.exit(1 if failed else 0)


def _report(file: Path, result: "Imported") -> None:
    from oathkeeper.commitments.wording import counted

    counts = {
        "yours": result.yours,
        "other people's": result.others,
        "with an unclear owner": result.unknown_owner,
    }
    owners = ", ".join(f"{count:,} {whose}" for whose, count in counts.items() if count)
    found = (
        f"{counted(sum(counts.values()), 'commitment')} ({owners}), {result.new:,} new"
        if owners
        else "no commitments"
    )
    say(f"{one_line(str(file), 4000)}: {found}.")
    for note in result.notes:
        say(f"  {note}")
