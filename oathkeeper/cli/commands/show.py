from datetime import tzinfo
from typing import TYPE_CHECKING

import click

from oathkeeper.cli.output import json_option, print_json, say
from oathkeeper.model.errors import NotFound
from oathkeeper.system.home import Home

if TYPE_CHECKING:
    from oathkeeper.commitments import Citation

_OWNERS = {"user": "yours", "other": "someone else's", "unknown": "unclear owner", "agent": "an agent's"}


@click.command(epilog="Example: oathkeeper show 3f9a")
@click.argument("wanted", metavar="ID")
@json_option
@click.pass_obj
def command(home: Home, wanted: str, as_json: bool) -> None:
    """Print the lines that a commitment cites, with their file and time.

    Given a conversation's id or an imported file, print every commitment from it.
    """
    from oathkeeper.commitments import citing
    from oathkeeper.commitments.keeping import find_either
    from oathkeeper.ledger.ledger import Ledger

    ledger = Ledger(home)
    try:
        citations = [citing.citation_of(ledger.store, find_either(ledger.store, wanted, ledger.find))]
    except NotFound:
        citations = citing.cite_conversation(ledger.store, wanted)
    if as_json:
        print_json([each.model_dump(mode="json") for each in citations])
        return
    zone = ledger.settings.zone
    say("\n\n".join("\n".join(_lines(each, zone)) for each in citations))


def _lines(citation: "Citation", zone: tzinfo) -> list[str]:
    from oathkeeper.commitments.wording import moment, plain

    times = {"said": citation.created_at, "due": citation.due_at, "done": citation.done_at}
    facts = [f"{what} {moment(time.astimezone(zone))}" for what, time in times.items() if time]
    lines = [
        f"{citation.id}  {citation.description}",
        f"  {' · '.join([_OWNERS[citation.owner], *facts])}",
        f"  {citation.title or 'Untitled'} (conversation {citation.conversation_id})",
    ]
    for line in citation.lines:
        file = f"{line.file}:{line.line}" if line.file and line.line else line.file
        time = f"{line.said_at.astimezone(zone):%Y-%m-%d %H:%M:%S}" if line.said_at else None
        if place := "  ".join(filter(None, (file, time))):
            lines.append(f"  {place}")
        lines.append(f"    {plain(line.speaker) or 'Someone'}: {line.text}")
    return (
        lines
        if citation.lines
        else [*lines, f"  It cites no lines of {citation.file or 'its conversation'}."]
    )
