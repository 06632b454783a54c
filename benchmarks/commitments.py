"""People's commitments: how well they are detected, how fast they are imported and how fast they are read.

python -m benchmarks.commitments [PATH/meeting-commitments.jsonl]

The labelled lines are from the ICSI Meeting Corpus and its MRDA annotations (CC BY 4.0).
Those in other languages, in data/speech.jsonl, are invented and model-labelled.
"""

import argparse
import json
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from oathkeeper.commitments import Query, get_commitments
from oathkeeper.commitments.importing import Importer
from oathkeeper.commitments.readers import omi
from oathkeeper.commitments.speech import find_promises
from oathkeeper.config import Settings
from oathkeeper.state import JsonStore

F1_TARGET = 0.40
IMPORT_SECONDS = 2
READ_SECONDS = 0.1
STORED = 5000
NEGATIVE_WEIGHT = 50
SPLITS = {
    "train (tuned on)": {"train"},
    "val + test (untouched)": {"val", "test"},
    "all": {"train", "val", "test"},
}

PEOPLE = ["Ines Duarte", "Kofi Mensah", "Yuki Mori", "Omar Haddad"]
THINGS = ["budget", "floor plan", "vendor list", "test report", "contract", "slides"]
CHATTER = [
    "So the {thing} came in at about {n} last quarter, which is more than we thought.",
    "I think that depends on what the team makes of the {thing}.",
    "Right, and we went through item {n} with them already.",
    "Can you send me version {n} of the {thing}?",
    "Yeah, that makes sense to me.",
]
PROMISES = [
    "I'll send part {n} of the {thing} by Friday.",
    "Sure, I'll do that.",
    "I'm going to review {thing} {n}.",
]


def weighted_scores(rows, hard, detects):
    """Precision, recall and F1 for the whole corpus: hard negatives are all there, the others a 2% sample."""
    hard_ids = {row["id"] for row in hard}
    positives = [row for row in rows if row["label"]]
    sampled = [row for row in rows if not row["label"] and row["id"] not in hard_ids]

    def hits(group):
        return sum(
            bool(detects(" ".join(row["text"].replace("|", "").replace("==", "").split()))) for row in group
        )

    right, wrong = hits(positives), hits(hard) + NEGATIVE_WEIGHT * hits(sampled)
    return right / max(right + wrong, 1), right / len(positives), 2 * right / (right + wrong + len(positives))


def accuracy(path):
    rows, hard = (
        [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
        for file in (path, path.with_suffix(".hard-negatives.jsonl"))
    )
    settings = Settings()
    detectors = {
        "plain": re.compile(r"\bi(?:'ll| will)\b").search,
        "oathkeeper": lambda text: find_promises(text, settings, lambda place: datetime.now(UTC)),
    }
    f1 = {}
    for part, splits in SPLITS.items():
        for name, detects in detectors.items():
            chosen = ([row for row in group if row["split"] in splits] for group in (rows, hard))
            precision, recall, f1[part, name] = weighted_scores(*chosen, detects)
            print(
                f"{part:24}{name:12}precision {precision:.3f}  recall {recall:.3f}  F1 {f1[part, name]:.3f}"
            )
    return all(f1[part, "oathkeeper"] > max(F1_TARGET, f1[part, "plain"]) for part in SPLITS)


def other_languages():
    file, settings = Path(__file__).with_name("data") / "speech.jsonl", Settings()
    rows = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    for language in dict.fromkeys(row["language"] for row in rows):
        hits = {0: [], 1: []}
        for row in (row for row in rows if row["language"] == language):
            hits[row["label"]].append(
                bool(find_promises(row["text"], settings, lambda place: datetime.now(UTC)))
            )
        print(f"{language}: found {sum(hits[1])} of {len(hits[1])}, wrongly {sum(hits[0])} of {len(hits[0])}")


def meeting(lines):
    """A Zoom transcript in which one line in ten is a promise."""
    chance, cues = random.Random(7), ["WEBVTT"]
    for index in range(lines):
        text = chance.choice(CHATTER if index % 10 else PROMISES).format(thing=chance.choice(THINGS), n=index)
        start, end = (f"{timedelta(seconds=4 * index + offset)}.000" for offset in (0, 3))
        cues.append(f"{index + 1}\n{start} --> {end}\n{chance.choice(PEOPLE)}: {text}")
    return "\n\n".join(cues)


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def import_speed(folder):
    file = folder / "meeting.vtt"
    file.write_text(meeting(10_000))
    runs = []
    for run in range(3):
        cpu, clock = children_cpu(), time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "oathkeeper", "import", str(file), "--me", PEOPLE[0], "--json"],
            env={**os.environ, "OATHKEEPER_HOME": str(folder / f"home{run}")},
            check=True,
            capture_output=True,
        )
        runs.append((children_cpu() - cpu, time.perf_counter() - clock))
    cpu, clock = map(statistics.median, zip(*runs, strict=True))
    found = json.loads(done.stdout)[0]["new"]
    print(
        f"import of 10,000 cues, whole command: {cpu:.2f} s CPU, {clock:.2f} s elapsed, {found} commitments"
    )
    return cpu < IMPORT_SECONDS and found > 0


def conversation(number, size, now):
    segments, items = [], []
    for index in range(size):
        thing, start = f"{THINGS[index % len(THINGS)]} {number}-{index}", 200 * index
        ask = {"text": f"Could I have the {thing}?", "speaker_name": PEOPLE[(number + index) % len(PEOPLE)]}
        answer = {"id": f"s{index}", "text": f"Yes, I'll send you the {thing} this week.", "is_user": True}
        segments += [
            ask | {"start": start, "end": start + 3},
            answer | {"start": start + 4, "end": start + 7},
        ]
        items.append(
            {"description": f"Send the {thing}", "capture_owner": "user", "source_segment_ids": [f"s{index}"]}
        )
    started_at = (now - timedelta(days=20, minutes=number)).isoformat()
    return {
        "id": f"c{number}",
        "started_at": started_at,
        "transcript_segments": segments,
        "structured": {"action_items": items},
    }


def read_speed(folder, conversations):
    store, settings, now = JsonStore(folder / f"store{conversations}"), Settings(), datetime.now(UTC)
    payloads = (conversation(number, STORED // conversations, now) for number in range(conversations))
    Importer(store, settings, now).take([omi.read(each) for each in payloads], None)
    runs = []
    for _ in range(11):
        cpu = time.process_time()
        result = get_commitments(store, Query(), now=now, settings=settings)
        runs.append(time.process_time() - cpu)
    median = statistics.median(runs)
    print(
        f"read of {result.totals.commitments:,} commitments in {conversations:,} conversations: "
        f"{median * 1000:.0f} ms CPU (slowest {max(runs) * 1000:.0f})"
    )
    return median < READ_SECONDS and result.totals.commitments == STORED


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "data", nargs="?", type=Path, help="the labelled lines, with the hard negatives beside them"
    )
    data = parser.parse_args().data
    met = {}
    with tempfile.TemporaryDirectory() as folder:
        reads = [read_speed(Path(folder), count) for count in (1, 25, 500, 5000)]
        met["read"] = all(reads)
        met["import"] = import_speed(Path(folder))
    other_languages()
    if data:
        met["F1"] = accuracy(data)
    print(", ".join(f"{name}: {'met' if ok else 'MISSED'}" for name, ok in met.items()))
    return 0 if all(met.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
