"""Takes each cue and signal out of its pack in turn, and counts the labelled rows whose verdict changes.

    python -m benchmarks.ablation [FILE...] [--language CODE]...

It reads the project's own examples, and any files named.
"""

import argparse
from pathlib import Path

from benchmarks.detection import EXAMPLES, Row, ours, read
from oathkeeper.detect.rules import rules_for
from oathkeeper.lang.language import Language, languages, languages_of

ENOUGH = 3


def decided(language: Language, rows: list[Row]) -> dict[str, tuple[int, int]]:
    """For each rule, how many rows it makes right and how many wrong."""
    rules = rules_for(language)
    cued = [row for row in rows if language in languages_of(row["text"])]
    verdicts = [(row, ours(row)) for row in cued]
    counts = {}
    for listed in (rules.cues, rules.signals):
        for place, rule in enumerate(list(listed)):
            del listed[place]
            changed = [verdict == row["promise"] for row, verdict in verdicts if ours(row) != verdict]
            listed.insert(place, rule)
            counts[rule.name] = changed.count(True), changed.count(False)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description="Counts the labelled rows that each rule decides.")
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--language", action="append", choices=languages(), help="only this pack")
    arguments = parser.parse_args()
    rows = read([*EXAMPLES, *arguments.files])
    for code in arguments.language or languages():
        rules, counts = rules_for(languages()[code]), decided(languages()[code], rows)
        few = sum(helps < ENOUGH for helps, _ in counts.values())
        print(
            f"{code}: {len(rules.cues)} cues, {len(rules.signals)} signals; {few} decide under {ENOUGH} rows"
        )
        for name, (helps, harms) in counts.items():
            print(f"  {name:<32} {helps:>4} right {harms:>3} wrong")


if __name__ == "__main__":
    main()
