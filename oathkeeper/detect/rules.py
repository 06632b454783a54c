"""A language's cues and signals, ready to apply."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from oathkeeper.lang.language import FOLDER, Pattern, languages_of, read_toml

_WORDS_ONLY = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))

Unit = bytes | str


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
class Rules:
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


def rules_of(text: str) -> list[Rules]:
    """The rules of each language that claims the text."""
    return [load(language.code) for language in reversed(languages_of(text))]


@cache
def load(code: str | Path) -> Rules:
    """A pack by its code, or by the absolute path of its folder."""
    grammar, cues, signals = (
        read_toml(FOLDER / code / f"{name}.toml") for name in ("words", "cues", "signals")
    )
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
    return Rules(
        spaces=spaces,
        cues=found,
        keys=keys,
        draft_keys=frozenset(_units(grammar["draft_keys"], spaces)),
        rules=rules,
        patterns={name: Pattern(source, words) for name, source in grammar["patterns"].items()},
    )
