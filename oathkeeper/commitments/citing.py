"""From a commitment to its place: the cited lines, with their file and time."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from oathkeeper.commitments.gathering import source_of
from oathkeeper.commitments.keeping import all_commitments, find, find_conversations
from oathkeeper.commitments.records import Commitment, Quote, Source
from oathkeeper.model.records import Entry
from oathkeeper.state import Store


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
    owner: Literal["user", "other", "unknown", "agent"]
    created_at: datetime
    due_at: datetime | None
    done_at: datetime | None
    conversation_id: str
    title: str | None
    file: str | None
    lines: list[CitedLine]


def cite(store: Store, id_or_prefix: str) -> Citation:
    return citation_of(store, find(store, id_or_prefix))


def citation_of(store: Store, found: Commitment | Entry) -> Citation:
    if isinstance(found, Entry):
        return _of_oath(found)
    return _citation(found, source_of(store, found["conversation_id"]))


def cite_conversation(store: Store, id_or_file: str) -> list[Citation]:
    """Everything kept of a conversation or a file, whoever owns it and whether or not it is done."""
    sources = {each: source_of(store, each) for each in find_conversations(store, id_or_file)}
    commitments = [each for each in all_commitments(store) if each["conversation_id"] in sources]
    commitments.sort(key=lambda each: each["created_at"])
    return [_citation(each, sources[each["conversation_id"]]) for each in commitments]


def _citation(commitment: Commitment, source: Source | None) -> Citation:
    evidence = source.evidence_for(commitment["id"]) if source else None
    return Citation(
        id=commitment["id"],
        description=commitment["description"],
        owner=commitment["owner"].value,
        created_at=commitment["created_at"],
        due_at=commitment.get("due_at"),
        done_at=commitment.get("done_at"),
        conversation_id=commitment["conversation_id"],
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


def _of_oath(entry: Entry) -> Citation:
    oath, agent = entry.oath, entry.agent_name or entry.key.runtime
    return Citation(
        id=oath.id,
        description=oath.promise.text,
        owner="agent",
        created_at=oath.created_at,
        due_at=oath.promise.due_at,
        done_at=oath.finished_at,
        conversation_id=entry.key.conversation_id,
        title=entry.title or agent,
        file=None,
        lines=[
            CitedLine(speaker=agent, text=oath.promise.text, said_at=oath.promised_at, file=None, line=None)
        ],
    )
