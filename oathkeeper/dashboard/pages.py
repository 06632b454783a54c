"""What the full-screen pages say."""

from datetime import datetime, tzinfo

from rich.text import Text

from oathkeeper.commitments import Citation
from oathkeeper.dashboard.feed import Snapshot
from oathkeeper.dashboard.header import CODES, setting_warnings
from oathkeeper.model.records import Entry
from oathkeeper.views import times
from oathkeeper.views.story import BADGES, Chapter, story

Page = tuple[Text, list[Chapter]]

_KEYS: list[Chapter] = [
    (
        "Look",
        [
            ("j k ↓ ↑", "move; also PgUp, PgDn, g for the top and G for the end"),
            ("i Enter", "detail: the whole promise, its context, result and story"),
            ("/", "filter; Esc shows everything again"),
            ("Tab", "oaths, what I owe, what is owed to me"),
            ("e", "errors and warnings"),
            ("q", "quit"),
        ],
    ),
    (
        "Act",
        [
            ("d", "deliver now"),
            ("s", "snooze"),
            ("x", "cancel"),
            ("P", "pause or resume every wake"),
            ("c", "clear the rejected: FALSE POS and PREFILTER"),
            ("C", "clear everything that has ended"),
            ("p", "purge all oaths; asks first"),
        ],
    ),
    (
        "Detection (saved at once)",
        [
            ("1 2", "NEG, the negative filter; NGRAM, the score and its threshold"),
            ("3 4", "LLM, a model confirms each promise; DEDUP, it merges repeats"),
            ("5", "the classifier's next model"),
        ],
    ),
]
_MEANINGS = (
    "waits for its time",
    "is due, and waits for its conversation to be idle",
    "a wake is out",
    "the woken agent gave a result",
    "the agent came back by itself",
    "by you, or by a reset of its chat",
    "still owed when the wakes or the time ran out",
    "the wake could not be sent",
    "the language model rejected it",
    "its score did not pass the threshold",
)


def help_page() -> Page:
    legend = [
        (f"{code:<3}{BADGES[status][0]}", meaning)
        for (status, code), meaning in zip(CODES.items(), _MEANINGS, strict=True)
    ]
    return Text("Keys", "bold"), [*_KEYS, ("Statuses", legend)]


def errors_page(snapshot: Snapshot) -> Page:
    chapters = [
        (title, [("•", line) for line in lines])
        for title, lines in (("Errors", snapshot.errors), ("Warnings", setting_warnings(snapshot)))
        if lines
    ]
    more = "`oathkeeper doctor` checks the setup, and `oathkeeper logs` prints the daemon's log."
    return Text("Errors and warnings", "bold"), [*chapters, ("More" if chapters else "None", [("", more)])]


def oath_page(entry: Entry, zone: tzinfo, now: datetime) -> Page:
    badge, colour = BADGES[entry.oath.status]
    title = Text.assemble((f"{badge:^12}", f"bold reverse {colour}"), (f" Oath {entry.oath.id}", "bold"))
    return title, story(entry, zone, now)


def commitment_page(citation: Citation, heading: str, zone: tzinfo, now: datetime) -> Page:
    def when(time: datetime | None) -> str:
        return times.local_and_relative(time, zone, now) if time else ""

    facts = [
        ("Task", citation.description),
        ("Who", heading),
        ("Said", when(citation.created_at)),
        ("Due", when(citation.due_at)),
        ("In", citation.title or ""),
        ("File", citation.file or ""),
    ]
    quotes = [
        (f"line {line.line}" if line.line else "", f"{line.speaker or 'Someone'}: {line.text}")
        for line in citation.lines
    ]
    chapters = [
        ("Commitment", [(label, text) for label, text in facts if text]),
        ("What was said", quotes),
        ("To complete it", [("", f"oathkeeper done {citation.id}")]),
    ]
    return Text(f"Commitment {citation.id}", "bold"), [chapter for chapter in chapters if chapter[1]]
