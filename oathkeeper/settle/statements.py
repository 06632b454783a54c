"""Reads a message as clauses, each of which says that something has ended, is under way, or neither."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from oathkeeper.model.records import REPLY_MARKER, Promise
from oathkeeper.settle import words
from oathkeeper.settle.terms import Terms, plain, terms

EDGE_CHARACTERS = 1500
"""Of a long message only this much of each end is read: that is where agents say how things stand."""
PROMPT_CHARACTERS = 2000

_NOT_SAID = re.compile(r"(?ms)^ *```.*?(?:^ *```|\Z)|^ *>[^\n]*|[*`]")
_QUOTED = re.compile(r'"[^"\n]{30,600}"|“[^”\n]{30,600}”')
_BREAK = re.compile(
    r"(?<=[。！？])|(?=\W)(?:(?<=[.!?])\s+|[\n;；]|\s[—–-]+\s|—"
    r"|(?:(?<= a problem)|(?<= an issue)|(?<= an error)): "
    r"|,? but |, (?=and |so |while |still |waiting )|，(?=但|不过|另外|还))"
)
_PACKAGING = re.compile(
    r"(?s)<(task-id|tool-use-id|output-file|status|result|usage|system-reminder)>.*?(?:</\1>|\Z)|</?[\w-]+>"
    r"|Background command|\(exit code \d+\)"
)
_MARKER = re.compile(re.escape(REPLY_MARKER), re.IGNORECASE)
_RELATIVE = re.compile(r"\w (?:that|which) $")
_OUTCOMES = terms("passed succeeded green")


class Says(Enum):
    UNDER_WAY = auto()
    ENDED = auto()
    REPORT = auto()
    """Gives a finding, without saying that anything ended."""
    FACT = auto()
    TROUBLE = auto()
    """The agent, or its runtime, could not answer."""
    COURTESY = auto()
    """ "OK", "Sorry, one moment", "Checking the logs"."""
    NOTHING = auto()
    """A question, a plan or a supposition."""


@dataclass(frozen=True)
class Statement:
    text: str
    terms: Terms

    @cached_property
    def _reading(self) -> tuple[Says, int]:
        # Most clauses concern no oath, and are never read further than their terms.
        return _classify(plain(self.text))

    @property
    def says(self) -> Says:
        return self._reading[0]

    @cached_property
    def topic(self) -> Terms:
        """The terms before the words that gave `says`: roughly its grammatical subject."""
        return terms(self.text[: self._reading[1]])

    @property
    def is_assertion(self) -> bool:
        return self.says in (Says.ENDED, Says.REPORT, Says.FACT)

    @property
    def has_value(self) -> bool:
        return bool(words.VALUE.search(self.text))


def unmarked(text: str) -> str:
    return _MARKER.sub("", text).strip()


def is_silence(text: str) -> bool:
    """Nothing, a runtime's token for nothing, or a runtime's error in place of the agent's words."""
    said = plain(unmarked(text))
    if len(said) > 300:
        return False
    token = words.SILENCE.fullmatch(said) and not re.search("[✅❌✔✓👍]", said)
    return bool(token or words.RUNTIME_ERROR.match(said))


def excuse(said: list[Statement], named: Terms) -> Statement | None:
    """The error or apology that stands in place of an answer about `named`.

    What follows one explains it ("The connection failed"), unless it gives the result after all.
    """
    opening = next((each for each in said if each.says is not Says.COURTESY), None)
    if opening is None or opening.says is not Says.TROUBLE:
        return None
    is_answered = any(
        (each.says is Says.ENDED and (each.topic & named or not each.terms - _OUTCOMES))
        or (each.says is Says.REPORT and each.has_value and each.terms & named)
        for each in said
    )
    return None if is_answered else opening


def clauses(text: str) -> list[str]:
    said = _NOT_SAID.sub("", text).replace("’", "'")
    if len(said) > 2 * EDGE_CHARACTERS:
        said = f"{said[:EDGE_CHARACTERS]}\n{said[-EDGE_CHARACTERS:]}"
    return [
        clause for part in _BREAK.split(_QUOTED.sub("…", said)) if re.search(r"\w", clause := part.strip())
    ]


def statements(text: str) -> list[Statement]:
    return [Statement(clause, terms(clause)) for clause in clauses(unmarked(text))]


def edges(said: list[Statement]) -> list[Statement]:
    """Where "still running" speaks of the work. In the middle of a long report it is a finding."""
    return said if len(said) <= 8 else said[:3] + said[-3:]


def outside(said: list[Statement], promises: list[Promise]) -> list[Statement]:
    """The clauses that are no promise. A promise's sentence may hold a result as well."""
    return [
        statement
        for statement in said
        if statement.says is Says.ENDED or all(statement.text not in promise.text for promise in promises)
    ]


def gist(prompt: str) -> str:
    """What began a turn, without the tags, ids and paths of a notification."""
    return _PACKAGING.sub(" ", prompt[:PROMPT_CHARACTERS]).strip()


def _classify(said: str) -> tuple[Says, int]:
    if words.TROUBLE.match(said):
        return Says.TROUBLE, 0
    if words.UNDER_WAY_WORD.fullmatch(said):
        return Says.UNDER_WAY, 0
    if _is_courtesy(said):
        return Says.COURTESY, 0
    # "It passed, shall I merge?" and "It is ready for you" say something before they turn to the person.
    if said.endswith(("?", "？")):
        return _ended_before(said, max(said.rfind(","), said.rfind("，"), 0))
    if turning := words.FOR_THE_PERSON.search(said):
        return _ended_before(said, turning.start())
    unsteady = words.STEADY.sub(lambda steady: " " * len(steady[0]), said)
    if cue := words.UNDER_WAY.search(unsteady) or _part_done(said):
        return Says.UNDER_WAY, cue.start()
    # "It passed, and I'll merge when you like" has ended; "When it has passed, I'll merge" has not.
    unreal = words.UNREAL.search(said)
    real = said[: unreal.start()] if unreal else said
    if unreal and unreal[0].endswith("后"):
        return Says.NOTHING, len(said)  # Chinese puts the "after" last.
    # In "a link to the runs that failed", nothing has just ended.
    if (cue := words.ENDED.search(real)) and not _RELATIVE.search(real[: cue.start()]):
        return Says.ENDED, cue.start()
    if cue := words.FINDING.search(real) or words.OBSERVED.search(real):
        return Says.REPORT, cue.start()
    is_aside = unreal is not None and unreal[0] in ("until", "when", "if") and len(real.split()) > 3
    return (Says.NOTHING if unreal and not is_aside else Says.FACT), len(said)


def _is_courtesy(said: str) -> bool:
    if len(said) > 100:
        return False
    is_looking = words.LOOKING.fullmatch(said) and not (
        words.ENDED.search(said) or words.OBSERVED.search(said)
    )
    return bool(is_looking) or not re.search(r"[\w✅❌✔✓]", words.ACKNOWLEDGEMENT.sub("", said))


def _ended_before(said: str, end: int) -> tuple[Says, int]:
    reading = _classify(said[:end].rstrip("?？")) if end else None
    return reading if reading and reading[0] in (Says.ENDED, Says.REPORT) else (Says.NOTHING, len(said))


def _part_done(said: str) -> re.Match[str] | None:
    def value(number: str) -> int:
        return int(number[:9]) if number.isdigit() else words.NUMBERS.index(number)

    part = words.PART_DONE.search(said)
    return part if part and value(part[1]) < value(part[2]) and not words.VERDICT.search(said) else None
