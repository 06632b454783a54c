"""Language packs: the folders under languages/, which hold every word and weight that detection knows.

docs/detection.md describes the format. Nothing is compiled before its first use, because the hook waits
for the daemon's first detection.
"""

import re
import tomllib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).with_name("languages")
_WORD_LIST = re.compile(r"<([a-z_]+)>")


class Pattern:
    """A regular expression, written with one alternative on each line and `<name>` for a word list."""

    def __init__(self, source: str, words: dict[str, str]) -> None:
        self._source, self._words = source, words

    def _expand(self, source: str) -> str:
        alternatives = "|".join(line for line in source.splitlines() if line)
        return _WORD_LIST.sub(lambda name: f"(?:{self._expand(self._words[name[1]])})", alternatives)

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self._expand(self._source))


@dataclass(frozen=True)
class Cue:
    """Words that may begin a promise. They are looked for only in a sentence that has one of `keys`."""

    name: str
    kind: str
    weight: float
    keys: frozenset[str]
    pattern: Pattern


@dataclass(frozen=True)
class Rule:
    """A signal that adds its weight to a cue's, once, if its pattern is found in the part named."""

    name: str
    weight: float
    part: str
    pattern: Pattern | None
    """None if the part need only be there."""
    needs: frozenset[str]
    """It applies only after one of these cues, kinds or signals, if any are named."""
    unless: frozenset[str]


@dataclass(frozen=True, eq=False)
class Language:
    keys: re.Pattern[str]
    cues: list[Cue]
    rules: list[Rule]
    patterns: dict[str, Pattern]

    def __getitem__(self, name: str) -> re.Pattern[str]:
        return self.patterns[name].regex


def languages_of(text: str) -> list[Language]:
    """The packs whose script occurs in the text."""
    return [load(code) for code, script in scripts().items() if script.search(text)]


@cache
def scripts() -> dict[str, re.Pattern[str]]:
    return {code: re.compile(script) for code, script in _read(_FOLDER / "scripts.toml").items()}


@cache
def load(code: str) -> Language:
    grammar, cues, signals = (_read(_FOLDER / code / f"{name}.toml") for name in ("words", "cues", "signals"))
    words = grammar["words"]
    found = [
        Cue(
            cue["name"],
            cue["kind"],
            cue["weight"],
            frozenset(cue["keys"].split()),
            Pattern(cue["find"], words),
        )
        for cue in cues["cue"]
    ]
    rules = [
        Rule(
            name=rule["name"],
            weight=rule["weight"],
            part=rule["in"],
            pattern=Pattern(rule["find"], words) if "find" in rule else None,
            needs=frozenset(rule.get("needs", ())),
            unless=frozenset(rule.get("unless", ())),
        )
        for rule in signals["signal"]
    ]
    keys = sorted({key for cue in found for key in cue.keys}, key=lambda key: (-len(key), key))
    edge = r"\b" if grammar["spaces"] else ""
    return Language(
        keys=re.compile(f"{edge}(?:{'|'.join(keys)}){edge}"),
        cues=found,
        rules=rules,
        patterns={name: Pattern(source, words) for name, source in grammar["patterns"].items()},
    )


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))
