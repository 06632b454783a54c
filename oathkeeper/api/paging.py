"""Listing oaths a page at a time, without reading the whole store for each.

Pages go by the conversation's document name and then by the oath's id. Neither ever changes, so no oath is
skipped or repeated when others come and go between pages.
"""

import heapq
from collections.abc import Iterator

from oathkeeper.ledger.ledger import Ledger
from oathkeeper.model.records import KEEP_FINISHED, Entry

CURSOR_PATTERN = r"^[0-9a-f]{32}-[0-9a-z]{1,64}$"


def cursor(entry: Entry) -> str:
    return f"{entry.key.name}-{entry.oath.id}"


def entries_after(ledger: Ledger, after: str, *, finished: bool, conversation_id: str) -> Iterator[Entry]:
    """The same oaths as `Ledger.entries`, in the order of their cursors."""
    # The name without its last digit sorts just before it, so the cursor's own conversation is read again.
    conversations = ledger.store.find(conversation_id=conversation_id, after=after[:31])
    stored = (
        Entry.of(each, oath) for each in conversations for oath in sorted(each.oaths, key=lambda o: o.id)
    )
    rejected = sorted(ledger.store.rejected(), key=cursor) if finished else []
    since = ledger.clock() - KEEP_FINISHED
    for entry in heapq.merge(stored, rejected, key=cursor):
        ended = entry.oath.finished_at
        if cursor(entry) > after and (entry.oath.status.is_open or (finished and ended and ended > since)):
            yield entry
