import os

import click

from oathkeeper.cli.oath_ids import warn_if_held
from oathkeeper.cli.output import json_option, print_json, say, warn
from oathkeeper.model.errors import OathkeeperError
from oathkeeper.model.text import one_line
from oathkeeper.system.home import Home
from oathkeeper.views import times
from oathkeeper.views.story import watching

LONGEST = 1000


@click.command(epilog='Example: oathkeeper add "Report how the training went" --conversation 7f3a --pid 4821')
@click.argument("text")
@click.option(
    "-c", "--conversation", "wanted", metavar="ID", required=True, help="Its id, as `list --json` gives it."
)
@click.option("--when", metavar="WHEN", help='Wake then at the latest: "in 2 hours", "45m", "tomorrow at 9".')
@click.option("--pid", type=click.IntRange(1, 2**31 - 1), metavar="N", help="Wake when this process exits.")
@click.option("--file", "path", metavar="PATH", help="Wake when this file exists.")
@click.option("--contains", metavar="TEXT", help="With --file: only once it holds this text.")
@click.option("--ci", "url", metavar="URL", help="Wake when the checks of this pull request or run finish.")
@json_option
@click.pass_obj
def command(
    home: Home,
    text: str,
    wanted: str,
    when: str | None,
    pid: int | None,
    path: str | None,
    contains: str | None,
    url: str | None,
    as_json: bool,
) -> None:
    """Make an oath by hand, in a known conversation."""
    from oathkeeper.ledger.ledger import Ledger
    from oathkeeper.policy.timing import local
    from oathkeeper.views.oaths import oath_view
    from oathkeeper.watch import ci, file, process

    if not text.strip() or max(len(text), len(contains or "")) > LONGEST:
        raise click.UsageError(f"TEXT should say what is owed, and no text may pass {LONGEST} characters")
    if contains is not None and not (path and contains):
        raise click.UsageError("--contains needs some text, and --file")
    ledger = Ledger(home)
    conversation, now = ledger.conversation(wanted.strip()), ledger.clock()
    zone = local(ledger.settings, conversation.timezone).zone
    watches = [
        *([process.named(pid)] if pid else []),
        *([file.named(path, contains, os.getcwd())] if path else []),
        *([ci.as_allowed(ci.named(url, conversation.folder or os.getcwd()), ledger.settings)] if url else []),
    ]
    if lost := next((each for each in watches if each.target is None), None):
        raise OathkeeperError(f"Cannot watch {lost.line}.")
    at = times.read_time(when, now.astimezone(zone)) if when is not None else None
    entry = ledger.add(conversation.key, one_line(text, LONGEST), at, watches)
    if url and not ledger.settings.watch.ci:
        warn("CI is not watched, so the timer decides. `oathkeeper config set watch.ci true` turns it on.")
    if as_json:
        print_json(oath_view(entry))
        return
    due = f"due {times.local_and_relative(entry.oath.due_at or now, zone, now)}"
    say(f"Added {entry.oath.id}, {watching(oath_view(entry)) or due}: {one_line(text, 100)}")
    warn_if_held(home, ledger.paused)
