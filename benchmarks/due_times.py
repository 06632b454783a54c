"""Scores the due-time grammar on labelled files.

    python -m benchmarks.due_times FILE... [--misses]

docs/due-times.md describes the two formats and the scoring.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from oathkeeper.config import Settings
from oathkeeper.detect import detect
from oathkeeper.lang.due import find_due

Row = dict[str, Any]
Finder = Callable[[str, datetime], datetime | None]


def is_right(row: Row, due: datetime | None) -> bool:
    """`due` is a local time with no zone, like those in the row."""
    if due is None or ("accept" in row and row["accept"] is None):
        return due is None and row.get("accept", True) is None
    if "instant" in row and "end-of-day" not in row["tags"]:
        return due == datetime.fromisoformat(row["instant"])
    if "day" in row:
        return due.date().isoformat() == row["day"]
    if "instant" in row:
        return due.date() == datetime.fromisoformat(row["instant"]).date() and due.hour >= 17
    start, end = map(datetime.fromisoformat, row.get("accept") or row["range"])
    if "accept" in row:
        return start <= due <= end
    return due == end if "within" in row["tags"] else start <= due < end


def through_detect(text: str, now: datetime) -> datetime | None:
    promises = detect(text, now=now, settings=Settings()).promises
    return next((promise.due_at for promise in promises if promise.due_at), None)


def group(row: Row) -> str:
    if "accept" not in row:
        return "all"
    if row["accept"] is None:
        return "no deadline"
    return "English and Chinese" if row.get("lang", "en") in ("en", "zh") else "other languages"


def table(title: str, rows: Iterable[Row], find: Finder, misses: bool) -> list[str]:
    counts: dict[str, Counter[str]] = {}
    missed = []
    for row in rows:
        now = datetime.fromisoformat(row["now"]).replace(tzinfo=ZoneInfo(row["tz"]) if "tz" in row else UTC)
        found = find(row["text"], now)
        due = found.replace(tzinfo=None) if found else None
        outcome = "right" if is_right(row, due) else "wrong" if due else "no answer"
        counts.setdefault(group(row), Counter())[outcome] += 1
        if misses and outcome != "right":
            missed.append(f"  {outcome}: {row['text']!r} at {row['now']} gave {due}")
    return [
        title,
        *(
            f"  {name:<20} {each['right']:>3} of {each.total():>3} right, "
            f"{each['wrong']} wrong, {each['no answer']} with no answer"
            for name, each in counts.items()
        ),
        *missed,
    ]


def report(path: Path, *, misses: bool = False) -> str:
    """The tables for one labelled file, of either format."""
    rows = [json.loads(line) for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    lines = table(f"{path.name}: the grammar alone", rows, find_due, misses)
    if any("accept" in row for row in rows):
        lines += table(f"{path.name}: end to end, through detect", rows, through_detect, misses)
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description="Scores the due-time grammar on labelled files.")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--misses", action="store_true", help="list each row that is not right")
    arguments = parser.parse_args()
    for path in arguments.files:
        print(report(path, misses=arguments.misses))


if __name__ == "__main__":
    main()
