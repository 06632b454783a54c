"""An oath's story, as `oathkeeper why` and the dashboard tell it."""

from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any

from oathkeeper.model.text import one_line, printable
from oathkeeper.views import times

if TYPE_CHECKING:
    from oathkeeper.model.records import Entry, Oath
    from oathkeeper.views.oaths import OathView

BADGES = {
    "pending": ("PENDING", "yellow"),
    "queued": ("QUEUED", "blue"),
    "delivering": ("DELIVERING", "cyan"),
    "delivered": ("DELIVERED", "green"),
    "kept": ("KEPT", "bright_green"),
    "cancelled": ("CANCELLED", "bright_black"),
    "expired": ("EXPIRED", "bright_red"),
    "failed": ("FAILED", "red"),
    "false_positive": ("FALSE POS", "bright_black"),
    "prefilter_rejected": ("PREFILTER", "magenta"),
}
"""Each status's badge, and its colour by a name that both click and Rich know."""

_TRIGGERS = {
    "time": "it names a time",
    "event": "it waits on an event",
    "open": "it names no time or event",
    "now": "the turn ended before the work began",
}

Chapter = tuple[str, list[tuple[str, str]]]
"""A heading, and under it printable texts with their labels."""


def place(oath: "OathView") -> str:
    """Runtime, agent and conversation, by name where there is one."""
    names = (
        oath["runtime"],
        oath["agent_name"] or oath["agent_id"],
        oath["conversation_title"] or oath["conversation_id"],
    )
    return " › ".join(one_line(name, 60) for name in names if name)


def watching(oath: "OathView") -> str:
    """What an open oath is held for, and how that stands. Empty if nothing is seen running."""
    # A daemon of an earlier release gives no watches.
    running = [
        each for each in oath.get("watches", ()) if each["state"] == "running" and not oath["finished_at"]
    ]
    lines = (f"{each['target']} ({each['note']})" if each["note"] else each["target"] for each in running)
    return one_line(f"watching {', '.join(lines)}", 200) if running else ""


def story_view(entry: "Entry") -> dict[str, Any]:
    """What `why --json` prints. These names are a contract."""
    from oathkeeper.views.oaths import oath_view

    oath = entry.oath
    return {
        **oath_view(entry),
        "signals": [{"name": each.name, "weight": each.weight} for each in oath.promise.signals],
        "condition": oath.promise.condition,
        "context": oath.context or None,
        "backing": oath.backing and (oath.backing.description or oath.backing.id),
        "history": [
            {"at": step.at.isoformat(), "status": step.status.value, "reason": step.reason}
            for step in oath.history
        ],
    }


def story(entry: "Entry", zone: tzinfo, now: datetime) -> list[Chapter]:
    oath = entry.oath
    signals = [(f"{signal.weight:+g}", signal.name) for signal in oath.promise.signals]
    steps = [
        (times.local(step.at, zone, now, seconds=True), f"{step.status}: {step.reason}")
        for step in oath.history
    ]
    chapters = [
        ("Promise", _facts(entry, zone, now)),
        (f"Score {oath.promise.score:g}", signals),
        ("History", steps),
        ("Result", [("", oath.result or "")]),
        ("Context", [("Asked", oath.request), ("Said", _context(oath))]),
    ]
    told = [(title, [(label, printable(text)) for label, text in rows if text]) for title, rows in chapters]
    return [(title, rows) for title, rows in told if rows or title.startswith("Score")]


def _facts(entry: "Entry", zone: tzinfo, now: datetime) -> list[tuple[str, str]]:
    from oathkeeper.views.oaths import oath_view

    def when(time: datetime | None) -> str:
        return times.local_and_relative(time, zone, now) if time else ""

    oath, promise = entry.oath, entry.oath.promise
    condition = f" (“{promise.condition}”)" if promise.condition else ""
    return [
        ("Words", f"“{promise.text}”"),
        ("Where", place(oath_view(entry))),
        ("To", oath.made_to or ""),
        ("Trigger", f"{promise.trigger}: {_TRIGGERS[promise.trigger]}{condition}"),
        ("Backing", oath.backing.description or oath.backing.id if oath.backing else ""),
        *(("Unseen" if each.state == "unseen" else "Watching", each.line) for each in oath.watches),
        ("Made", when(oath.created_at)),
        ("Restated", when(oath.promised_at) if oath.promised_at != oath.created_at else ""),
        ("Due", "when that ends" if watching(oath_view(entry)) and not oath.stated else when(oath.due_at)),
        ("Ended", when(oath.finished_at)),
        ("Wakes", "" if oath.status.is_rejected else str(oath.wakes or "none")),
    ]


def _context(oath: "Oath") -> str:
    return "" if oath.context == oath.promise.text else oath.context
