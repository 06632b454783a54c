"""Oaths as other programs see them. These names are a contract: add to them, and change none."""

from datetime import datetime

from typing_extensions import TypedDict

from oathkeeper.model.records import Entry


class WatchView(TypedDict):
    target: str
    state: str
    note: str


class OathView(TypedDict):
    id: str
    runtime: str
    agent_id: str | None
    conversation_id: str
    agent_name: str | None
    conversation_title: str | None
    promise: str
    trigger: str
    status: str
    score: float
    created_at: str
    due_at: str | None
    finished_at: str | None
    wakes: int
    result: str | None
    reason: str | None
    watches: list[WatchView]


def oath_view(entry: Entry) -> OathView:
    oath = entry.oath
    return OathView(
        id=oath.id,
        runtime=entry.key.runtime,
        agent_id=entry.key.agent_id or None,
        conversation_id=entry.key.conversation_id,
        agent_name=entry.agent_name,
        conversation_title=entry.title,
        promise=oath.promise.text,
        trigger=oath.promise.trigger.value,
        status=oath.status.value,
        score=oath.promise.score,
        created_at=oath.created_at.isoformat(),
        due_at=_time(oath.due_at),
        finished_at=_time(oath.finished_at),
        wakes=oath.wakes,
        result=oath.result,
        reason=oath.reason,
        watches=[
            WatchView(target=each.label, state=each.state.value, note=each.note) for each in oath.watches
        ],
    )


def _time(value: datetime | None) -> str | None:
    return value.isoformat() if value else None
