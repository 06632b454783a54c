import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from oathkeeper.config import Settings
from oathkeeper.detect import detect
from oathkeeper.detect.clause import Clause
from oathkeeper.detect.rules import load
from oathkeeper.lang.language import languages

EXAMPLES = Path(__file__).parents[3] / "benchmarks" / "examples"
KINDS = {"will", "wait", "now"}

each_pack = pytest.mark.parametrize("code", languages())


@each_pack
def test_every_pattern_compiles_and_none_is_missing(code):
    pack = load(code)
    patterns = [
        *pack.patterns.values(),
        *(each.pattern for each in (*pack.cues, *pack.rules) if each.pattern),
    ]
    assert all(pattern.regex for pattern in patterns)
    assert pack.patterns.keys() == load("en").patterns.keys()


@each_pack
def test_a_signal_names_only_what_comes_before_it(code):
    pack = load(code)
    assert {cue.kind for cue in pack.cues} <= KINDS
    known = {*KINDS, "phrase", *(cue.name for cue in pack.cues)}
    for rule in pack.rules:
        assert rule.needs | rule.unless <= known, rule.name
        assert hasattr(Clause, rule.part), rule.name
        known.add(rule.name)


@each_pack
def test_what_counts_in_favour_is_listed_first(code):
    against = [rule.weight < 0 for rule in load(code).rules]
    assert against == sorted(against)


@each_pack
def test_the_labelled_examples_stay_right(code):
    rows = [json.loads(line) for path in EXAMPLES.glob("*.jsonl") for line in path.read_bytes().splitlines()]
    rows = [row for row in rows if row["lang"] == code]
    now, settings = datetime(2026, 3, 11, 10, tzinfo=UTC), Settings()
    wrong = [
        row["text"]
        for row in rows
        if bool(detect(row["text"], now=now, settings=settings, user_text=row.get("user", "")).promises)
        != row["promise"]
    ]
    assert len(wrong) < 0.025 * len(rows), wrong
