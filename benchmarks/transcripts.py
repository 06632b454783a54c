"""How many wakes `audit` finds in whole transcripts, outside the episodes that are labelled as hanging.

    python -m benchmarks.transcripts [--show] --episodes EPISODES.jsonl [--episodes ...] FOLDER...

The episodes are those of `benchmarks.episodes`, and `benchmarks.checkpoints` fills the folders. The labels
cover only a sample of the promises, so a wake outside them may still be needed: `--show` prints each to read.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from oathkeeper.audit import audit, events_in, transcripts
from oathkeeper.audit.replay import Sent
from oathkeeper.audit.report import Report
from oathkeeper.config import Settings
from oathkeeper.model.events import TurnEnded
from oathkeeper.model.text import one_line
from oathkeeper.system.home import Home

SETTINGS = Settings(timezone="UTC")
MOST_PER_100 = 0.4
OPENING = 40
"""An episode is found in its transcript by this many characters of its promise, and what followed."""


def hanging_spans(turns: list[TurnEnded], episodes: list[dict]) -> Iterator[tuple[datetime, datetime]]:
    for episode in episodes:
        steps = episode["steps"]
        opening = steps[episode["promise_step"]]["text"][:OPENING].partition("<")[0]
        for turn in turns:
            if turn.text.strip().startswith(opening):
                yield turn.at, turn.at + timedelta(seconds=steps[-1]["t"])


def show(wake: Sent, turns: list[TurnEnded], path: Path) -> None:
    print(f"\n{path.stem[:8]} {wake.at:%Y-%m-%d %H:%M} {wake.cause.value}: {one_line(wake.words, 200)}")
    before = [turn for turn in turns if turn.at <= wake.at]
    for turn in before[-2:] + turns[len(before) :][:1]:
        running = "; ".join(one_line(each.description, 40) for each in turn.backing if each.is_live)
        text = turn.text if len(turn.text) < 400 else f"{turn.text[:150]} … {turn.text[-250:]}"
        began = "by itself" if turn.automatic else "by the person"
        print(f"  {(turn.at - wake.at).total_seconds():+7.0f} s, {began}: {one_line(turn.user_text, 80)}")
        print(f"           {one_line(text, 420)} [{running}]")


def measure(folder: Path, episodes: list[dict], home: Home, is_shown: bool) -> tuple[int, int]:
    report = Report()
    audit(transcripts([folder]), home, SETTINGS, datetime.now(UTC), report)
    outside: Counter[str] = Counter()
    for path in sorted({path for *_, path in report.wakes}):
        turns = [each for each in events_in(path, home, SETTINGS) or () if isinstance(each, TurnEnded)]
        spans = list(hanging_spans(turns, episodes))
        for wake in sorted(wake for wake, _, its_path in report.wakes if its_path == path):
            if not any(start <= wake.at <= end for start, end in spans):
                outside[wake.cause.value] += 1
                if is_shown:
                    show(wake, turns, path)
    print(
        f"{folder.name}: {report.turns} turns, {len(report.wakes)} wakes, {outside.total()} outside", end=""
    )
    print("".join(f", {count} {cause}" for cause, count in outside.most_common()))
    return report.turns, outside.total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--episodes", action="append", type=Path, required=True)
    parser.add_argument("--show", action="store_true", help="print the turns around each wake outside")
    arguments = parser.parse_args()
    rows = [json.loads(line) for path in arguments.episodes for line in path.read_text("utf-8").splitlines()]
    hanging = [row for row in rows if row["how"] == "hanging"]
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch), Path(scratch))
        counts = [measure(folder, hanging, home, arguments.show) for folder in arguments.folders]
    turns, outside = map(sum, zip(*counts, strict=True))
    rate = 100 * outside / turns
    print(f"{outside} outside in {turns} turns: {rate:.2f} per 100 (target: at most {MOST_PER_100})")
    sys.exit(0 if rate <= MOST_PER_100 else 1)


if __name__ == "__main__":
    main()
