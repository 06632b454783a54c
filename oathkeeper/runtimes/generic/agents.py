"""Whose conversation an event means when it leaves out `agent_id`."""

from functools import lru_cache

from pydantic_core import to_json

from oathkeeper.model.records import Conversation
from oathkeeper.runtimes.generic.event import GenericEvent
from oathkeeper.state import Store

REMEMBERED = 4096


class Agents:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._heard = lru_cache(REMEMBERED)(lambda conversation_id: set[str]())

    def meant_by(self, event: GenericEvent) -> str:
        """The one agent known to have that conversation, or else none."""
        known = self._heard(event.conversation_id)
        # A search reads the whole store, so only the rare events that can end an oath are worth one.
        if not (event.agent_id or known) and (event.event == "reset" or event.wake_id):
            found = self._store.all(Conversation, to_json(event.conversation_id).decode() + "]")
            known.update(
                agent
                for runtime, agent, name in (each.key for each in found)
                if (runtime, name) == ("generic", event.conversation_id)
            )
        agent = event.agent_id or (next(iter(known)) if len(known) == 1 else "")
        known.add(agent)
        return agent
