"""Fetches the open commitments of one direction from the store, each with what is known of it."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial

from oathkeeper.commitments import names
from oathkeeper.commitments.records import Commitment, Evidence, Owner, Person, Quote, Shelf, Source, is_open
from oathkeeper.commitments.schema import ConversationRef
from oathkeeper.model.errors import NewerFormat
from oathkeeper.model.records import Conversation, Key, Oath
from oathkeeper.state import Store

MAX_SCANNED = 200
MAX_CONVERSATIONS = 25

_RESTORING = "Importing your transcripts again brings back the commitments of a damaged file."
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
    older: int = 0
    warnings: list[str] = field(default_factory=list)


def urgency(commitment: Commitment) -> tuple[float, float]:
    """Soonest due first and undated last; then newest first."""
    due_at = commitment.get("due_at")
    return due_at.timestamp() if due_at else float("inf"), -commitment["created_at"].timestamp()


def of_people(store: Store, owner: Owner, since: datetime, person: str | None, *, bounded: bool) -> Gathered:
    """The person narrows the read before its bounds cut it."""
    source = cache(partial(source_of, store))
    is_meant = cache(partial(names.matches, person or ""))

    def concerns_person(commitment: Commitment) -> bool:
        if "names" in commitment:
            return any(map(is_meant, commitment["names"]))
        evidence = _with_source(commitment, source(commitment["conversation_id"])).evidence
        return any(is_meant(each["name"]) for each in evidence["people"])

    still_open = [each for shelf in store.all(Shelf) for each in shelf.commitments if is_open(each)]
    wanted = [each for each in still_open if each["owner"] is owner and (not person or concerns_person(each))]
    owned = sorted((each for each in wanted if each["created_at"] >= since), key=urgency)
    scanned = owned[: MAX_SCANNED if bounded else None]
    ids = list(dict.fromkeys(each["conversation_id"] for each in scanned))
    sources = {each: source(each) for each in ids[: MAX_CONVERSATIONS if bounded else None]}
    checked = [
        _with_source(each, sources[each["conversation_id"]])
        for each in scanned
        if each["conversation_id"] in sources
    ]
    # A commitment of the first release has its people only in its source, so the loss of that can hide it.
    relied_on = {
        *sources,
        *(each["conversation_id"] for each in still_open if person and "names" not in each),
    }
    faults = store.faults(Shelf.every_name.union(map(Source.name_of, relied_on)))
    unclear = (each["owner"] is Owner.UNKNOWN and each["created_at"] >= since for each in still_open)
    return Gathered(
        checked,
        not_checked=len(owned) - len(checked),
        unknown_owner=0 if person else sum(unclear),
        older=len(wanted) - len(owned),
        warnings=[*faults, _RESTORING] if faults else [],
    )


def of_agents(store: Store, since: datetime, only: Key | None) -> Gathered:
    conversations = [store.get(Conversation, only.name)] if only else store.all(Conversation)
    checked = [
        _of_oath(conversation, oath)
        for conversation in filter(None, conversations)
        for oath in conversation.open_oaths
        if oath.promised_at >= since
    ]
    of_shelves = store.faults(Shelf.every_name)
    return Gathered(
        sorted(checked, key=lambda each: (urgency(each.commitment), each.commitment["id"])),
        warnings=[each for each in store.faults([only.name] if only else None) if each not in of_shelves],
    )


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
