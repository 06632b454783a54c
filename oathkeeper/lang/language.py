"""Language packs: the folders beside this file, which hold every word and weight that detection knows.

docs/detection.md describes the format. Nothing is compiled before its first use, because the hook waits
for the daemon's first detection.
"""

import re
import string
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent
_WORD_LIST = re.compile(r"<([a-z_]+)>")
_WORDS_ONLY = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))

Unit = bytes | str


class Pattern:
    """A regular expression, written with one alternative on each line and `<name>` for a word list."""

    def __init__(self, source: str, words: dict[str, str], guard: str = "") -> None:
        self._source, self._words, self._guard = source, words, guard

    def _expand(self, source: str) -> str:
        alternatives = "|".join(line for line in source.splitlines() if line)
        return _WORD_LIST.sub(lambda name: f"(?:{self._expand(self._words[name[1]])})", alternatives)

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(f"{self._guard}(?:{self._expand(self._source)})")


@dataclass(frozen=True, eq=False)
class Cue:
    """Words that may begin a promise."""

    name: str
    kind: str
    weight: float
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
    spaces: bool
    cues: list[Cue]
    keys: dict[Unit, list[tuple[str, Cue]]]
    """Each cue's keys, filed under their longest word, or "" if they have none. That spares most searches."""
    draft_keys: frozenset[Unit]
    rules: list[Rule]
    patterns: dict[str, Pattern]

    def __getitem__(self, name: str) -> re.Pattern[str]:
        return self.patterns[name].regex

    def cues_for(self, folded: str) -> dict[Cue, list[str]]:
        """The cues that have keys in this lower-case text, in the pack's order, each with those keys."""
        found: dict[Cue, list[str]] = {}
        for word in (*(self.keys.keys() & _units(folded, self.spaces)), ""):
            for key, cue in self.keys.get(word, ()):
                if key in folded:
                    found.setdefault(cue, []).append(key)
        return {cue: found[cue] for cue in self.cues if cue in found}

    def rules_for(self, names: frozenset[str]) -> list[Rule]:
        """The rules that can ever apply to a cue with this name and kind."""
        if names not in self._rules_for:
            rules, reachable = [], set(names)
            for rule in self.rules:
                if (not rule.needs or rule.needs & reachable) and not rule.unless & names:
                    rules.append(rule)
                    reachable.add(rule.name)
            self._rules_for[names] = rules
        return self._rules_for[names]

    @cached_property
    def _rules_for(self) -> dict[frozenset[str], list[Rule]]:
        return {}

    def may_introduce_a_draft(self, folded: str) -> bool:
        return not self.draft_keys.isdisjoint(_units(folded, self.spaces))


def _units(text: str, spaces: bool) -> Sequence[Unit]:
    """The runs of ASCII letters and digits in a language that has spaces, else the characters."""
    return text.encode("ascii", "replace").translate(_WORDS_ONLY).split() if spaces else text


def languages_of(text: str) -> list[Language]:
    """The packs whose script occurs in the text."""
    return [load(code) for code, script in scripts().items() if script.search(text)]


@cache
def scripts() -> dict[str, re.Pattern[str]]:
    return {code: re.compile(script) for code, script in _read(_FOLDER / "scripts.toml").items()}


@cache
def load(code: str | Path) -> Language:
    """A pack by its code, or by the absolute path of its folder."""
    grammar, cues, signals = (_read(_FOLDER / code / f"{name}.toml") for name in ("words", "cues", "signals"))
    words, spaces = grammar["words"], grammar["spaces"]
    edge = r"\b" if spaces else ""
    found = [
        Cue(cue["name"], cue["kind"], cue["weight"], Pattern(cue["find"], words, edge)) for cue in cues["cue"]
    ]
    keys: dict[Unit, list[tuple[str, Cue]]] = {}
    for entry, cue in zip(cues["cue"], found, strict=True):
        for key in entry["keys"].split(", "):
            keys.setdefault(max(_units(key, spaces), key=len, default=""), []).append((key, cue))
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
    return Language(
        spaces=spaces,
        cues=found,
        keys=keys,
        draft_keys=frozenset(_units(grammar["draft_keys"], spaces)),
        rules=rules,
        patterns={name: Pattern(source, words) for name, source in grammar["patterns"].items()},
    )


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))
