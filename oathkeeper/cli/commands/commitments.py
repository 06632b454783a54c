import click

from oathkeeper.cli.output import json_option, print_json, say, warn
from oathkeeper.system.home import Home

PAGE = 30


@click.command(epilog="Example: oathkeeper commitments --person Kofi --since 2026-03-01")
@click.option("--person", metavar="NAME", help="Only this person. Case and accents are ignored.")
@click.option(
    "--since", metavar="TIME", help="A date, or a time with its offset. The default is 30 days back."
)
@click.option(
    "--limit-people", metavar="N", type=click.IntRange(1, 20), default=10, help="The most people to list."
)
@click.option(
    "--direction",
    type=click.Choice(["i_owe", "owed_to_me", "agent_owes"]),
    default="i_owe",
    help="What you owe (the default), what is owed to you, or what your agents owe.",
)
@click.option("--all", "everything", is_flag=True, help="List every open one, of whatever age.")
@click.option("--page", metavar="N", type=click.IntRange(1), help=f"As --all, but {PAGE} at a time.")
@json_option
@click.pass_obj
def command(home: Home, /, everything: bool, page: int | None, as_json: bool, **asked: object) -> None:
    """List open commitments, grouped by person."""
    from pydantic import ValidationError

    from oathkeeper.commitments import Query, get_commitments, wording
    from oathkeeper.config import explain
    from oathkeeper.ledger.ledger import Ledger

    try:
        query = Query.model_validate(asked)
    except ValidationError as error:
        raise click.UsageError(f"{explain(error)}.") from None
    ledger = Ledger(home)
    now = ledger.clock()
    part = slice((page - 1) * PAGE, page * PAGE) if page else slice(None) if everything else None
    result = get_commitments(ledger.store, query, now=now, settings=ledger.settings, part=part)
    for warning in result.warnings:
        warn(warning)
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    say(wording.headline(result, query.person))
    for heading, items in wording.sections(result):
        say()
        say(heading, "cyan")
        for item in items:
            say(f"  {item.id}  {item.description}")
            facts = [f"said {wording.moment(item.created_at)}", item.conversation.title]
            if item.due_at:
                hedge = " (tentative)" if item.due_certainty == "tentative" else ""
                facts.insert(
                    0, f"{'was due' if item.due_at < now else 'due'} {wording.moment(item.due_at)}{hedge}"
                )
            say(f"  {'':{len(item.id)}}  {' · '.join(filter(None, facts))}", "bright_black")
    notes = [each for each in wording.caveats(result) if each not in result.warnings]
    shown = sum(len(items) for _, items in wording.sections(result))
    if page and shown == PAGE and result.totals.truncated:
        notes.append(f"`--page {page + 1}` goes on from here.")
    elif page and not shown and result.totals.commitments:
        notes = [f"There is no page {page}."]
    elif not part and (result.totals.truncated or result.totals.older):
        notes.append("There are more: `--all` lists every one, and `--page 1` a page at a time.")
    if result.sources:
        notes.append("`oathkeeper show ID` prints what was said; `oathkeeper done ID` completes it.")
    elif not notes and not query.person and query.direction != "agent_owes":
        notes.append("`oathkeeper import FILE` finds them in a transcript.")
    if notes:
        say("\n" + "\n".join(notes))
