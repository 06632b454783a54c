"""Finding, completing and removing stored commitments."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import BaseModel

from oathkeeper.commitments.gathering import source_of
from oathkeeper.commitments.records import Commitment, Owner, Quote, Shelf, Source
from oathkeeper.errors import NotFound, OathkeeperError
from oathkeeper.state import Store
from oathkeeper.text import one_line

SHORTEST_PREFIX = 4


class CitedLine(BaseModel):
    speaker: str
    text: str
    said_at: datetime | None
    file: str | None
    line: int | None


class Citation(BaseModel):
    """A commitment with the words behind it, as they were said. Not redacted: it is for the user's eyes."""

    id: str
    description: str
    owner: Owner
    created_at: datetime
    due_at: datetime | None
    done_at: datetime | None
    conversation_id: str
    title: str | None
    file: str | None
    lines: list[CitedLine]


def cite(store: Store, id_or_prefix: str) -> Citation:
    commitment = find(store, id_or_prefix)
    return _citation(commitment, source_of(store, commitment.conversation_id))


def cite_conversation(store: Store, id_or_file: str) -> list[Citation]:
    """Everything kept of a conversation or a file, whoever owns it and whether or not it is done."""
    sources = {each: source_of(store, each) for each in _conversations(store, id_or_file)}
    commitments = [each for each in _everything(store) if each.conversation_id in sources]
    commitments.sort(key=lambda each: each.created_at)
    return [_citation(each, sources[each.conversation_id]) for each in commitments]


def find(store: Store, id_or_prefix: str) -> Commitment:
    commitments = {each.id: each for each in _everything(store)}
    if found := _pick(commitments, id_or_prefix.strip().lower()):
        return commitments[found]
    raise NotFound(
        f'No commitment has the id "{one_line(id_or_prefix, 60)}"; `oathkeeper commitments` lists them.'
    )


def complete(store: Store, id_or_prefix: str, now: datetime) -> Commitment:
    """Closes a commitment for good. Doing so twice changes nothing."""
    found = find(store, id_or_prefix)
    with store.edit(Shelf.of(found.conversation_id)) as shelf:
        for commitment in shelf.commitments:
            if commitment.id == found.id:
                commitment.done_at = commitment.done_at or now
                return commitment
    raise NotFound(f"The commitment {found.id} has just been forgotten.")


def forget(store: Store, id_or_file: str) -> tuple[int, int]:
    """Removes a conversation, or all from a file or folder. Returns how many, and how many commitments."""
    conversation_ids = _conversations(store, id_or_file)
    shelves = defaultdict(set)
    for each in conversation_ids:
        shelves[Shelf.of(each).digit].add(each)
    removed = 0
    for digit, gone in shelves.items():
        with store.edit(Shelf(digit=digit)) as shelf:
            kept = [each for each in shelf.commitments if each.conversation_id not in gone]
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


def _everything(store: Store) -> list[Commitment]:
    return [each for shelf in store.all(Shelf) for each in shelf.commitments]


def _conversations(store: Store, id_or_file: str) -> list[str]:
    files = {source.id: source.file for source in store.all(Source)}
    known = files.keys() | {each.conversation_id for each in _everything(store)}
    if found := _pick(known, id_or_file.strip()):
        return [found]
    if id_or_file.strip():
        path = Path(id_or_file).resolve()
        if inside := [each for each, file in files.items() if file and Path(file).is_relative_to(path)]:
            return inside
    raise NotFound(
        f'Nothing is kept of a conversation or file "{one_line(id_or_file, 200)}"; '
        "`oathkeeper show ID` names a commitment's conversation."
    )


def _pick(ids: Collection[str], wanted: str) -> str | None:
    if wanted in ids:
        return wanted
    found = [each for each in ids if each.startswith(wanted)] if len(wanted) >= SHORTEST_PREFIX else []
    if len(found) > 1:
        raise OathkeeperError(f'{len(found)} ids begin with "{one_line(wanted, 60)}"; give more of the id.')
    return found[0] if found else None


def _citation(commitment: Commitment, source: Source | None) -> Citation:
    evidence = source.evidence.get(commitment.id) if source else None
    return Citation(
        **dict(commitment),
        title=source.title if source else None,
        file=source.file if source else None,
        lines=[_cited_line(quote, source) for quote in evidence["quotes"]] if source and evidence else [],
    )


def _cited_line(quote: Quote, source: Source) -> CitedLine:
    return CitedLine(
        speaker=quote["speaker"],
        text=quote["text"],
        said_at=source.started_at + timedelta(seconds=quote["seconds"]) if "seconds" in quote else None,
        file=f"{source.file}/{quote['member']}" if "member" in quote else source.file,
        line=quote.get("line"),
    )
