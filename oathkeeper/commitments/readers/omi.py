"""Omi's conversations, from its webhooks or its developer API."""

from dataclasses import replace
from typing import Any

from pydantic import AliasChoices, Field

from oathkeeper.commitments import names
from oathkeeper.commitments.readers.shapes import Seconds, Time, checked
from oathkeeper.commitments.readers.turns import rejoin
from oathkeeper.commitments.records import Certainty, Owner
from oathkeeper.commitments.transcript import ActionItem, Line, Speaker, Transcript
from oathkeeper.model.shapes import Shape
from oathkeeper.model.text import one_line

_OWNERS = {"user": Owner.USER, "other": Owner.OTHER}
_CERTAINTIES: dict[str, Certainty] = {"confirmed": "confirmed", "tentative": "tentative"}


class _Segment(Shape):
    """`speaker` and `speaker_id` are not read: a label says nothing of who spoke."""

    text: str
    id: str | None = None
    speaker_name: str = Field(default="", validation_alias=AliasChoices("speaker_name", "speakerName"))
    is_user: bool | None = None
    person_id: str = ""
    start: Seconds = None
    end: Seconds = None


class _Provenance(Shape):
    transcript_segment_ids: list[str] = Field(default_factory=list)


class _Item(Shape):
    """`owner_name` is not read: it names who owns the item, not who it is owed to."""

    description: str
    completed: bool = False
    deleted: bool = False
    is_locked: bool = False
    status: str = "active"
    capture_owner: str = Field(default="", validation_alias=AliasChoices("capture_owner", "owner"))
    context: str | None = None
    due_certainty: str = ""
    due_at: Time | None = None
    created_at: Time | None = None
    source_segment_ids: list[str] = Field(default_factory=list)
    provenance: list[_Provenance] = Field(default_factory=list)

    @property
    def is_open(self) -> bool:
        return self.status == "active" and not (self.completed or self.deleted or self.is_locked)


class _Summary(Shape):
    title: str | None = None
    action_items: list[_Item] = Field(default_factory=list)


class _Participant(Shape):
    name: str = ""


class _Meeting(Shape):
    participants: list[_Participant] = Field(default_factory=list)


class _External(Shape):
    calendar_meeting_context: _Meeting = Field(default_factory=_Meeting)


class _Conversation(Shape):
    id: str = ""
    started_at: Time | None = None
    created_at: Time | None = None
    discarded: bool = False
    deleted: bool = False
    is_locked: bool = False
    segments: list[_Segment] = Field(
        default_factory=list, validation_alias=AliasChoices("transcript_segments", "segments")
    )
    structured: _Summary = Field(default_factory=_Summary)
    external_data: _External = Field(default_factory=_External)


def recognises(value: dict[str, Any]) -> bool:
    segments = value.get("segments")
    live = isinstance(segments, list) and any(
        isinstance(each, dict) and each.keys() & {"is_user", "speaker_name"} for each in segments
    )
    return live or bool(value.keys() & {"transcript_segments", "structured", "session_id"})


def read(value: object, place: str = "") -> Transcript:
    conversation = checked(_Conversation, value, place)
    withheld = conversation.discarded or conversation.deleted or conversation.is_locked
    lines = [] if withheld else _lines(conversation.segments)
    items = conversation.structured.action_items
    roster = conversation.external_data.calendar_meeting_context.participants
    return Transcript(
        "omi",
        # Action items cite segments by id, so those stay as they are.
        lines if items else rejoin(lines, cues=False),
        id=one_line(conversation.id, 200) or None,
        title="Omi conversation" if withheld else conversation.structured.title or "Omi conversation",
        started_at=conversation.started_at or conversation.created_at,
        exact=True,
        roster=[Speaker.called(each.name) for each in roster],
        items=[_item(each) for each in items if each.is_open and each.description.strip()] if items else None,
        marks_user=withheld
        or any(each.is_user is not None for each in conversation.segments)
        or any(each.capture_owner for each in items),
    )


def _lines(segments: list[_Segment]) -> list[Line]:
    voices = {(each.speaker_name, each.person_id, each.is_user) for each in segments}
    named = {
        each.person_id: each.speaker_name
        for each in segments
        if each.person_id and names.is_name(each.speaker_name)
    }
    heard_user = any(is_user for _, _, is_user in voices)

    def speaker(label: str, person_id: str, is_user: bool | None) -> Speaker:
        if is_user:
            return replace(Speaker.called(label or "You"), role=Owner.USER)
        # Without a voice profile Omi marks no line as the user's, and `false` then tells nothing.
        role = Owner.OTHER if heard_user else Owner.UNKNOWN
        return replace(
            Speaker.called(named.get(person_id, label)), id=one_line(person_id, 200) or None, role=role
        )

    speakers = {voice: speaker(*voice) for voice in voices}
    return [
        Line(
            speakers[each.speaker_name, each.person_id, each.is_user],
            each.text.strip(),
            each.start,
            each.end,
            id=each.id,
        )
        for each in segments
    ]


def _item(item: _Item) -> ActionItem:
    cited = [each for source in item.provenance for each in source.transcript_segment_ids]
    return ActionItem(
        description=item.description,
        owner=_OWNERS.get(item.capture_owner.strip().lower(), Owner.UNKNOWN),
        cited_ids=cited or item.source_segment_ids,
        created_at=item.created_at,
        due_at=item.due_at,
        due_certainty=_CERTAINTIES.get(item.due_certainty.strip().lower()),
        context=item.context,
    )
