"""Text in, promises out."""

import re
from dataclasses import dataclass
from datetime import datetime

from oathkeeper.config import Settings
from oathkeeper.detect.due import find_due, find_duration
from oathkeeper.detect.prose import prose, sentences
from oathkeeper.model import PROMPT_MARKER, REPLY_MARKER, Promise, Signal, Trigger
from oathkeeper.text import one_line

_FUTURE = re.compile(r"(?i)\bI(?:'ll| will) (?!not)|^waiting (?:on|for)|(?P<now>\b\w+ing\b.{0,60}\bnow\.)")
_ON_USER = re.compile(r"(?i)\b(?:if|once|when) you\b|\?$")
_CONDITION = re.compile(r"(?i)\b(?:once|when|as soon as|waiting (?:on|for)) [^,.]+")


@dataclass(frozen=True)
class Detection:
    promises: list[Promise]
    """In the order said. Each score is above the threshold."""
    rejected: list[Promise]
    """The few clauses that had a real promise signal and did not pass."""
    score: float
    """The message's best."""


def detect(text: str, *, now: datetime, settings: Settings, user_text: str = "") -> Detection:
    """The promises in an agent's message. `now` is aware, and in the user's zone."""
    if not settings.detects or text.lstrip().startswith(PROMPT_MARKER):
        return Detection([], [], 0)
    found = []
    for sentence in sentences(prose(text.lstrip().removeprefix(REPLY_MARKER))):
        if not (future := _FUTURE.search(sentence)):
            continue
        due_at, condition = find_due(sentence, now), _CONDITION.search(sentence)
        untimed = Trigger.EVENT if condition else Trigger.NOW if future["now"] else Trigger.OPEN
        score = 0.5 if _ON_USER.search(sentence) else 3
        found.append(
            Promise(
                text=one_line(sentence, 400),
                trigger=Trigger.TIME if due_at else untimed,
                score=score,
                signals=[Signal(name="future", weight=score)],
                condition=condition[0] if condition else None,
                due_at=due_at,
                expected_seconds=find_duration(text) if condition and not due_at else None,
            )
        )
    return Detection(
        [promise for promise in found if promise.score > settings.ngram_threshold][:5],
        [promise for promise in found if promise.score <= settings.ngram_threshold][:3],
        max((promise.score for promise in found), default=0),
    )
