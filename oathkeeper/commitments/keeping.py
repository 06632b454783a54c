"""Finding, completing and removing stored commitments."""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from oathkeeper.commitments.records import Commitment, Shelf, Source
from oathkeeper.commitments.wording import plain
from oathkeeper.model.errors import NotFound, OathkeeperError
from oathkeeper.model.records import Entry
from oathkeeper.model.text import one_line
from oathkeeper.state import Store

SHORTEST_PREFIX = 4
"""Of a conversation's id. Forgetting cannot be undone, so a slip of the finger must not do it."""


def find(store: Store, id_or_prefix: str) -> Commitment:
    commitments = {each["id"]: each for each in all_commitments(store)}
    if found := _pick(commitments, id_or_prefix.strip().lower(), 1):
        return commitments[found]
    raise NotFound(
        f'No commitment has the id "{one_line(id_or_prefix, 60)}"; `oathkeeper commitments` lists them.'
    )


def find_either(store: Store, id_or_prefix: str, find_oath: Callable[[str], Entry]) -> Commitment | Entry:
    """A person's commitment or an agent's oath: one listing shows both kinds of id."""
    found: list[Commitment | Entry] = []
    with suppress(NotFound):
        found.append(find(store, id_or_prefix))
    with suppress(NotFound):
        found.append(find_oath(id_or_prefix))
    wanted = one_line(id_or_prefix, 60)
    if not found:
        raise NotFound(f'No commitment or oath has the id "{wanted}"; `oathkeeper commitments` lists ids.')
    if len(found) > 1:
        raise OathkeeperError(f'A commitment and an oath both begin with "{wanted}"; give more of the id.')
    return found[0]


def complete(store: Store, id_or_prefix: str, now: datetime) -> Commitment:
    """Closes a commitment for good. Doing so twice changes nothing."""
    found = find(store, id_or_prefix)
    with store.edit(Shelf.of(found["conversation_id"])) as shelf:
        for commitment in shelf.commitments:
            if commitment["id"] == found["id"]:
                commitment.setdefault("done_at", now)
                return commitment
    raise NotFound("That commitment has just been forgotten.")


def forget(store: Store, id_or_file: str) -> tuple[int, int]:
    """Removes a conversation, or all from a file or folder. Returns how many, and how many commitments."""
    conversation_ids = find_conversations(store, id_or_file)
    shelves = defaultdict(set)
    for each in conversation_ids:
        shelves[Shelf.of(each).digit].add(each)
    removed = 0
    for digit, gone in shelves.items():
        with store.edit(Shelf(digit=digit)) as shelf:
            kept = [each for each in shelf.commitments if each["conversation_id"] not in gone]
            removed += len(shelf.commitments) - len(kept)
            shelf.commitments = kept
    # Sources go last: they lead from a file to its conversations, should this have to be run again.
    for each in conversation_ids:
        store.delete(Source, Source.name_of(each))
    return len(conversation_ids), removed


def purge(store: Store) -> int:
    """Removes every person's commitment and all cited lines. Returns how many commitments there were."""
    shelves = list(store.all(Shelf))
    for document in [*shelves, *store.all(Source)]:
        store.delete(type(document), document.name)
    return sum(len(shelf.commitments) for shelf in shelves)


def all_commitments(store: Store) -> list[Commitment]:
    return [each for shelf in store.all(Shelf) for each in shelf.commitments]


def find_conversations(store: Store, id_or_file: str) -> list[str]:
    files = {source.id: source.file for source in store.all(Source)}
    known = files.keys() | {each["conversation_id"] for each in all_commitments(store)}
    if found := _pick(known, id_or_file.strip(), SHORTEST_PREFIX):
        return [found]
    if id_or_file.strip():
        path = plain(str(Path(id_or_file).resolve()))  # As it was stored.
        if inside := [each for each, file in files.items() if file and Path(file).is_relative_to(path)]:
            return inside
    raise NotFound(
        f'No conversation with the id or file "{one_line(id_or_file, 200)}" is kept; '
        "`oathkeeper commitments` lists commitments, and `oathkeeper show ID` names their conversation."
    )


def _pick(ids: Collection[str], wanted: str, shortest: int) -> str | None:
    if wanted in ids:
        return wanted
    found = [each for each in ids if each.startswith(wanted)] if len(wanted) >= shortest else []
    if len(found) > 1:
        raise OathkeeperError(f'{len(found)} ids begin with "{one_line(wanted, 60)}"; give more of the id.')
    return found[0] if found else None
