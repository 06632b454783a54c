"""Fetches the open commitments of one direction from the store, each with what is known of it."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from oathkeeper.commitments import names
from oathkeeper.commitments.records import Commitment, Evidence, Owner, Person, Quote, Shelf, Source, is_open
from oathkeeper.commitments.schema import ConversationRef
from oathkeeper.model.errors import NewerFormat
from oathkeeper.model.records import Conversation, Key, Oath
from oathkeeper.state import Store

MAX_SCANNED = 200
MAX_CONVERSATIONS = 25

_NO_EVIDENCE = Evidence(quotes=[], people=[], basis="unattributed")


@dataclass(frozen=True)
class Checked:
    commitment: Commitment
    evidence: Evidence
    conversation: ConversationRef
    origin: str
    """The format or runtime. People's ids can be compared only within one."""


@dataclass
class Gathered:
    checked: list[Checked] = field(default_factory=list)
    """Most urgent first."""
    not_checked: int = 0
    unknown_owner: int = 0


def urgency(commitment: Commitment) -> tuple[float, float]:
    """Soonest due first and undated last; then newest first."""
    due_at = commitment.get("due_at")
    return due_at.timestamp() if due_at else float("inf"), -commitment["created_at"].timestamp()


def of_people(store: Store, owner: Owner, since: datetime) -> Gathered:
    current = [
        each
        for shelf in sorted(store.all(Shelf), key=lambda shelf: shelf.name)
        for each in shelf.commitments
        if is_open(each) and each["created_at"] >= since
    ]
    owned = sorted((each for each in current if each["owner"] is owner), key=urgency)
    scanned = owned[:MAX_SCANNED]
    conversation_ids = list(dict.fromkeys(each["conversation_id"] for each in scanned))[:MAX_CONVERSATIONS]
    sources = {each: source_of(store, each) for each in conversation_ids}
    checked = [
        _with_source(each, sources[each["conversation_id"]])
        for each in scanned
        if each["conversation_id"] in sources
    ]
    return Gathered(
        checked, len(owned) - len(checked), sum(each["owner"] is Owner.UNKNOWN for each in current)
    )


def of_agents(store: Store, since: datetime, only: Key | None) -> Gathered:
    conversations = [store.get(Conversation, only.name)] if only else store.all(Conversation)
    checked = [
        _of_oath(conversation, oath)
        for conversation in filter(None, conversations)
        for oath in conversation.open_oaths
        if oath.promised_at >= since
    ]
    return Gathered(sorted(checked, key=lambda each: (urgency(each.commitment), each.commitment["id"])))


def source_of(store: Store, conversation_id: str) -> Source | None:
    with suppress(NewerFormat):
        return store.get(Source, Source.name_of(conversation_id))
    return None


def _with_source(commitment: Commitment, source: Source | None) -> Checked:
    if source is None:
        gone = ConversationRef(id=commitment["conversation_id"], title=None, started_at=None)
        return Checked(commitment, _NO_EVIDENCE, gone, "")
    conversation = ConversationRef(id=source.id, title=source.title, started_at=source.started_at)
    return Checked(
        commitment, source.evidence_for(commitment["id"]) or _NO_EVIDENCE, conversation, source.format
    )


def _of_oath(conversation: Conversation, oath: Oath) -> Checked:
    key = conversation.key
    agent = conversation.agent_name or key.runtime
    commitment = Commitment(
        id=oath.id,
        conversation_id=key.conversation_id,
        owner=Owner.OTHER,
        description=oath.promise.text,
        created_at=oath.created_at,
        # The oath's own `due_at` is its next wake, which nobody was promised.
        due_at=oath.promise.due_at,
    )
    quote = Quote(speaker=agent, text=oath.promise.text)
    evidence = Evidence(quotes=[quote], people=[], basis="unattributed", context=oath.context)
    if oath.made_to and names.is_name(oath.made_to):
        person = Person(name=names.tidy(oath.made_to))
        # In some chats a person's id is their phone number.
        if oath.made_to_id and not names.is_contact(oath.made_to_id):
            person["id"] = oath.made_to_id
        evidence.update({"people": [person], "basis": "speaker"})
    reference = ConversationRef(id=key.conversation_id, title=conversation.title or agent, started_at=None)
    return Checked(commitment, evidence, reference, key.runtime)
