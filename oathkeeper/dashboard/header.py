"""The lines above the list, and the keys below it."""

from rich.text import Text

from oathkeeper.commitments.wording import counted
from oathkeeper.dashboard.feed import Snapshot
from oathkeeper.model.records import Status
from oathkeeper.model.text import one_line
from oathkeeper.views.story import BADGES

TABS = {None: "Oaths", "i_owe": "I owe", "owed_to_me": "Owed to me"}
"""By the direction of the commitments that each shows."""

CODES = dict(zip(Status, ("P", "Q", ">", "OK", "K", "C", "E", "X", "FP", "PF"), strict=True))

_OATH_KEYS = (
    "i:detail d:deliver s:snooze x:cancel /:filter Tab:next P:pause p:purge 1-5:detection ?:help q:quit"
)
_COMMITMENT_KEYS = "i:detail /:person Tab:next ?:help q:quit"


def header(snapshot: Snapshot, tab: str | None, width: int) -> list[Text]:
    lines = [_spread(_tabs(tab), _daemon(snapshot), width)]
    if snapshot.is_read:
        lines += [_counts(snapshot, width), _filters(snapshot)]
    if not snapshot.settings.detects:
        lines.append(Text("⚠ ALL FILTERS OFF — no oaths will be created", "bold red"))
    if snapshot.errors:
        lines.append(Text(f"✗ {one_line(snapshot.errors[0], 400)}", "red"))
    elif warnings := setting_warnings(snapshot):
        lines.append(Text(f"! {one_line(warnings[0], 400)}", "yellow"))
    return lines


def setting_warnings(snapshot: Snapshot) -> list[str]:
    return [each for each in snapshot.settings.warnings() if not each.startswith("ALL FILTERS OFF")]


def keys(tab: str | None, width: int) -> Text:
    """As many as fit. The last two lead to the rest, so they always stay."""
    pairs = (_COMMITMENT_KEYS if tab else _OATH_KEYS).split()
    while len("  ".join(pairs)) > width and len(pairs) > 2:
        del pairs[-3]
    return Text("  ").join(
        Text.assemble((key, "bold"), " ", (action, "dim"))
        for key, action in (pair.split(":") for pair in pairs)
    )


def _spread(left: Text, right: Text, width: int) -> Text:
    """In a narrow window the right side wins."""
    left.truncate(max(width - right.cell_len - 1, 0), pad=True)
    return Text.assemble(left, " ", right)


def _tabs(chosen: str | None) -> Text:
    tabs = [(f" {title} ", "bold reverse" if tab == chosen else "dim") for tab, title in TABS.items()]
    return Text.assemble(("Oath Keeper", "bold"), "  ", *tabs)


def _daemon(snapshot: Snapshot) -> Text:
    if not (snapshot.is_read or snapshot.errors):
        return Text()
    parts = [Text("● daemon running", "green") if snapshot.running else Text("○ daemon stopped", "yellow")]
    if snapshot.paused:
        parts.insert(0, Text(" PAUSED ", "bold reverse yellow"))
    if snapshot.errors:
        parts.insert(0, Text(f"{counted(len(snapshot.errors), 'error')} (e)", "bold red"))
    return Text(" ").join(parts)


def _counts(snapshot: Snapshot, width: int) -> Text:
    """In words where they fit, and else in codes."""
    shown = [status for status in Status if snapshot.counts[status] or status.is_open]
    words = [Text(f"{snapshot.counts[each]:,} {BADGES[each][0].lower()}", BADGES[each][1]) for each in shown]
    line = Text("  ").join(words)
    if line.cell_len <= width:
        return line
    codes = [Text(f"{CODES[each]}:{snapshot.counts[each]}", BADGES[each][1]) for each in Status]
    return Text("  " if sum(code.cell_len + 2 for code in codes) <= width else " ").join(codes)


def _filters(snapshot: Snapshot) -> Text:
    settings = snapshot.settings
    switches = [
        ("NEG", settings.negative_filter, ""),
        ("NGRAM", settings.ngram_filter, f"(>{settings.ngram_threshold:g})"),
        ("LLM", settings.llm_confirm, ""),
        ("DEDUP", settings.llm_dedup, ""),
    ]
    parts = [
        Text(f"{name}:{'on' if on else 'off'}{more}", "green" if on else "red") for name, on, more in switches
    ]
    return Text("  ").join(
        [*parts, Text.assemble(("Model: ", "dim"), one_line(snapshot.model or "none", 200))]
    )
