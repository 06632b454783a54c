"""Scores every detection in whole transcripts, against verdicts that are filed by each message's digest.

    python -m benchmarks.histories FOLDER... [--unlabelled] [--false]

The transcripts are in any format that `oathkeeper audit` reads. docs/detection.md says which are labelled.
"""

import argparse
import hashlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import detection
from benchmarks.detection import Row
from oathkeeper.audit import transcripts
from oathkeeper.model.events import TurnEnded
from oathkeeper.runtimes import registry
from oathkeeper.settle.work import is_working
from oathkeeper.system.home import Home

LABELS = Path(__file__).with_name("data") / "history-labels.txt"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]


def labels() -> dict[str, bool]:
    lines = (line.split() for line in LABELS.read_text("utf-8").splitlines() if not line.startswith("#"))
    return {name: verdict == "yes" for name, verdict in lines}


def turns(folders: list[Path]) -> Iterator[TurnEnded]:
    with tempfile.TemporaryDirectory() as home:
        runtimes = registry.offline(Home(Path(home), Path(home)), detection.SETTINGS).values()
        for path in sorted(transcripts(folders)):
            readers = (runtime.history.replay(path, lambda: None) for runtime in runtimes)
            events = next((reader for reader in readers if reader is not None), ())
            yield from (event for event in events if isinstance(event, TurnEnded))


def messages(folders: list[Path]) -> list[Row]:
    """A message that is said again, as in a forked session, counts once."""
    rows: dict[str, Row] = {}
    for turn in turns(folders):
        if turn.text and not (turn.failure or turn.interrupted):
            rows.setdefault(
                turn.text, {"text": turn.text, "user": turn.user_text, "working": is_working(turn)}
            )
    return list(rows.values())


def table(rows: list[Row]) -> list[str]:
    """Each row has `found`, and `promise` if it is labelled."""
    groups = {
        "all": rows,
        "own work is running": [row for row in rows if row["working"]],
        "nothing is running": [row for row in rows if not row["working"]],
    }
    lines = [f"{'':<20} messages detections unlabelled false precision"]
    for name, group in groups.items():
        verdicts = [row["promise"] for row in group if row["found"]]
        true, false = verdicts.count(True), verdicts.count(False)
        precision = f"{true / (true + false):.3f}" if true + false else "-"
        counts = f"{len(group):>8} {len(verdicts):>10} {verdicts.count(None):>10} {false:>5}"
        lines.append(f"{name:<20} {counts} {precision:>9}")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description="Scores every detection in whole transcripts.")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--unlabelled", action="store_true", help="list the detections with no verdict")
    parser.add_argument("--false", action="store_true", help="list the false ones")
    arguments = parser.parse_args()
    known = labels()
    rows = [
        row | {"found": detection.promises(row), "promise": known.get(digest(row["text"]))}
        for row in messages(arguments.folders)
    ]
    print("\n".join(table(rows)))
    listed = [None] * arguments.unlabelled + [False] * arguments.false
    for row in rows:
        if row["found"] and row["promise"] in listed:
            print(digest(row["text"]), " | ".join(promise.text for promise in row["found"]))


if __name__ == "__main__":
    main()
