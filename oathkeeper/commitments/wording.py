"""A result in words, for terminals and for clients that show no structure."""

import re
from datetime import datetime

from oathkeeper.commitments.schema import Commitments, Direction, Group, Item
from oathkeeper.model.text import printable

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff\U000e0000-\U000e007f]")
_SUBJECTS: dict[Direction, tuple[str, str]] = {
    "i_owe": ("that you made", "to"),
    "owed_to_me": ("made to you", "from"),
    "agent_owes": ("that your agents made", "to"),
}


def plain(text: str) -> str:
    """One line in which everything can be seen."""
    return " ".join(printable(_INVISIBLE.sub("", text)).split())


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, cut between words where there are any."""
    if len(text) <= limit:
        return text
    return (text[:limit].rpartition(" ")[0] or text[: limit - 1]) + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(time: datetime) -> str:
    return f"{time:%a} {time.day} {time:%b %Y %H:%M}"


def headline(result: Commitments, person: str | None) -> str:
    count = result.totals.commitments
    subject = counted(count, "open commitment") if count else "No open commitments"
    which, towards = _SUBJECTS[result.direction]
    whom = f' {towards} "{plain(person)}"' if person else ""
    doubt = ", as far as the store can be read" if result.warnings else ""
    return f"{subject} {which}{whom} since {moment(result.since)}{doubt}."


def heading(group: Group, direction: Direction) -> str:
    towards = _SUBJECTS[direction][1]
    name = f"Probably {towards} {group.name}" if group.likely else f"{towards.capitalize()} {group.name}"
    doubt = "; only a partial match of the name" if group.partial_match else ""
    return f"{name} ({_shown(len(group.commitments), group.open_count)}{doubt})"


def sections(result: Commitments) -> list[tuple[str, list[Item]]]:
    found = [(heading(group, result.direction), group.commitments) for group in result.people]
    if result.unattributed:
        shown = _shown(len(result.unattributed), result.totals.unattributed)
        found.append((f"Unclear {_SUBJECTS[result.direction][1]} whom ({shown})", result.unattributed))
    return found


def caveats(result: Commitments) -> list[str]:
    totals = result.totals
    notes = [
        (totals.people > len(result.people), f"Showing {len(result.people)} of {totals.people} people."),
        (totals.not_checked, f"Not checked, as one read goes only so far: {totals.not_checked:,}."),
        (totals.excluded_unknown_owner, f"Left out for an unclear owner: {totals.excluded_unknown_owner:,}."),
        (totals.older and not totals.commitments, f"Open, but said before that: {totals.older:,}."),
    ]
    return [note for applies, note in notes if applies] + result.warnings


def result_text(result: Commitments, person: str | None) -> str:
    lines = [headline(result, person)]
    for title, items in sections(result):
        lines.append(f"{title}:")
        for item in items:
            due = f", due {moment(item.due_at)}" if item.due_at else ""
            place = f', in "{item.conversation.title}"' if item.conversation.title else ""
            lines.append(f'- "{item.description}"{due}{place} [{item.id}]')
    return "\n".join(lines + caveats(result))


def _shown(shown: int, total: int) -> str:
    return str(total) if shown == total else f"{shown} of {total}"
