"""Stage 1: finds the cues in a message, and weighs each with the signals around it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

from oathkeeper.detect.clause import Clause, Message
from oathkeeper.detect.language import Language, languages_of, load
from oathkeeper.detect.prose import ITEM, fold, prose, spans

_MOST_OF_A_CUE = 4
_CJK = "\u2e80"


@dataclass
class Candidate:
    clause: Clause
    kind: str
    signals: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return max(round(sum(self.signals.values()), 2), 0)


def candidates(message: Message, phrases: dict[str, float]) -> list[Candidate]:
    """The best reading of each clause that has a cue, in the order said."""
    found: list[Candidate] = []
    languages = languages_of(message.folded) or [load("en")]
    for start, end in _sentences(message):
        sentence = message.folded[start:end]
        said = {phrase: match for phrase in phrases if (match := _phrase(phrase).search(sentence))}
        extra = {f"phrase: {phrase}": phrases[phrase] for phrase in said}
        cued = [
            Candidate(Clause(message, language, start, end, start + at, start + to), kind, {name: weight})
            for language in languages
            for name, kind, weight, at, to in _cues(sentence, language)
        ] + [
            Candidate(
                Clause(message, languages[-1], start, end, start + at.start(), start + at.end()), "phrase"
            )
            for phrase, at in said.items()
            if phrases[phrase] > 0
        ]
        if cued:
            found += _best_of_each_clause([_weigh(candidate, extra) for candidate in cued])
    return found


def _sentences(message: Message) -> list[tuple[int, int]]:
    """Each sentence without its margins. One that is repeated is judged once, where it last stands."""
    last: dict[str, tuple[int, int]] = {}
    for start, end in spans(message.text):
        sentence = message.text[start:end].lstrip(f" \n{ITEM}")
        if sentence:
            start = end - len(sentence)
            sentence = sentence.rstrip()
            last[sentence] = start, start + len(sentence)
    return sorted(last.values())


def _cues(sentence: str, language: Language) -> Iterator[tuple[str, str, float, int, int]]:
    if keys := language.keys.findall(sentence):
        for cue in language.cues:
            if not cue.keys.isdisjoint(keys):
                for match in islice(cue.pattern.regex.finditer(sentence), _MOST_OF_A_CUE):
                    yield cue.name, cue.kind, cue.weight, *match.span()


@lru_cache(maxsize=4096)
def _phrase(phrase: str) -> re.Pattern[str]:
    """A person's phrase is plain text. It matches whole words, in scripts that have spaces."""
    words = " ".join(fold(prose(phrase) or phrase).split())
    left, right = (r"\b" if edge.isalnum() and edge < _CJK else "" for edge in (words[:1], words[-1:]))
    return re.compile(left + re.escape(words) + right)


def _weigh(candidate: Candidate, phrases: dict[str, float]) -> Candidate:
    signals, clause = candidate.signals, candidate.clause
    signals.update(phrases)
    seen, total = {candidate.kind, *signals}, sum(signals.values())
    for rule in clause.language.rules:
        # Packs list what counts for a promise first, so a score that has fallen to nothing stays there.
        if total <= 0 and rule.weight < 0:
            break
        if (
            rule.name in seen
            or not seen.isdisjoint(rule.unless)
            or (rule.needs and seen.isdisjoint(rule.needs))
        ):
            continue
        part = clause.part(rule.part)
        if part and (rule.pattern is None or rule.pattern.regex.search(part)):
            signals[rule.name] = rule.weight
            seen.add(rule.name)
            total += rule.weight
    return candidate


def _best_of_each_clause(weighed: list[Candidate]) -> list[Candidate]:
    kept: list[Candidate] = []
    for candidate in sorted(weighed, key=lambda candidate: -candidate.score):
        this = candidate.clause
        if not any(this.cue_start < o.clause.end and o.clause.cue_start < this.end for o in kept):
            kept.append(candidate)
    return sorted(kept, key=lambda candidate: candidate.clause.cue_start)
