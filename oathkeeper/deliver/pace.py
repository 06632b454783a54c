"""Telling a receiver that is busy with our other wakes from one that is broken."""

from collections import Counter

from oathkeeper.model.events import Accepted, Crowded, Outcome, Refused, Replied
from oathkeeper.model.records import Key


class Pace:
    def __init__(self) -> None:
        self._taken: Counter[str] = Counter()
        self._taken_when_refused: dict[Key, int] = {}

    def judged(self, key: Key, outcome: Outcome | None) -> Outcome | None:
        """It is only busy if it has taken another wake since it last turned this one away."""
        before = self._taken_when_refused.pop(key, None)
        if isinstance(outcome, Accepted | Replied):
            self._taken[key.runtime] += 1
        elif isinstance(outcome, Refused) and outcome.is_full:
            self._taken_when_refused[key] = taken = self._taken[key.runtime]
            if before is not None and taken > before:
                return Crowded(outcome.reason, outcome.retry_after)
        return outcome
