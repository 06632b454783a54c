"""Looking at the work that oaths wait on: for its end each second, and for its progress before a wake."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from oathkeeper import watch
from oathkeeper.model.events import Event, Observed, TurnEnded
from oathkeeper.model.records import Backing, Conversation, Key
from oathkeeper.policy import progress


class Lookout:
    def __init__(self, report: Callable[[Observed], None], clock: Callable[[], datetime]) -> None:
        self._report, self._clock = report, clock
        self._awaited: dict[Key, list[Backing]] = {}

    def follow(self, conversation: Conversation) -> None:
        if work := progress.awaited(conversation):
            self._awaited[conversation.key] = work
        else:
            self._awaited.pop(conversation.key, None)

    def look_for_ends(self) -> None:
        for key, work in self._awaited.copy().items():
            if (seen := self._look(key, work)).ended:
                self._report(seen)

    def look_at(self, conversation: Conversation) -> None:
        seen = self._look(conversation.key, progress.awaited(conversation))
        if seen.ended or seen.moved:
            self._report(seen)

    def with_progress(self, event: Event) -> Event:
        """A task from hours ago backs a new promise only if it still moves."""
        if not isinstance(event, TurnEnded) or not (moved := self._look(event.key, event.backing).moved):
            return event
        backing = [
            each.model_copy(update={"moved_at": min(moved[each.id], event.at)}) if each.id in moved else each
            for each in event.backing
        ]
        return replace(event, backing=backing)

    def _look(self, key: Key, work: list[Backing]) -> Observed:
        moved: dict[str, datetime] = {}
        ended = set()
        for each in work:
            for sight in map(watch.look, each.targets):
                if isinstance(sight, watch.Ended):
                    ended.add(each.id)
                elif sight and sight.moved_at:
                    known = moved.get(each.id) or each.last_sign
                    if known is None or sight.moved_at > known:
                        moved[each.id] = sight.moved_at
        return Observed(key=key, at=self._clock(), id="", moved=moved, ended=frozenset(ended))
