"""What a turn left running: the Stop hook's lists, with what only the transcript knows of each entry."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from oathkeeper.model.records import Backing, Conversation
from oathkeeper.model.text import clip
from oathkeeper.runtimes.claude_code.tasks import Task, Tasks
from oathkeeper.runtimes.transcripts.tail import MISFIT

ENDED = ("completed", "failed", "killed", "stopped", "cancelled")


def listed(payload: dict[str, Any], tasks: Tasks, transcript: Path) -> list[Backing]:
    """An entry in a shape that we do not know is left out: it must not cost the turn its oath."""
    found = []
    for field in ("background_tasks", "session_crons"):
        for entry in payload[field] if isinstance(payload.get(field), list) else ():
            with suppress(*MISFIT, OSError):
                if entry.get("status") not in ENDED:
                    is_task = field == "background_tasks"
                    found.append(_task(entry, tasks).as_backing(transcript) if is_task else _job(entry))
    return found


def remaining(conversation: Conversation, tasks: Tasks, transcript: Path, now: datetime) -> list[Backing]:
    """A turn that died has no lists. What ran before it goes on, unless it is known to have ended."""
    found = {each.id: each for each in tasks.backing(transcript, now) if not each.id.startswith("teammate:")}
    for each in conversation.backing:
        has_ended = each.id in tasks.ended or f"<task-id>{each.id}<" in conversation.request
        if not (has_ended or (each.fires_at and each.fires_at <= now and not each.recurring)):
            teammate = tasks.teammate_for(each.description)
            found[each.id] = each.model_copy(update={"idle": teammate.is_idle}) if teammate else each
    return list(found.values())


def _task(entry: dict[str, Any], tasks: Tasks) -> Task:
    name, kind, description = str(entry["id"]), entry.get("type"), entry.get("description") or ""
    if known := tasks.teammate_for(description) if kind == "teammate" else tasks.running.get(name):
        return replace(known, id=name, output=known.output or tasks.output_of(name))
    command = "" if kind == "monitor" else entry.get("command") or ""
    return Task(name, description, command, tasks.output_of(name), agent=name if kind == "subagent" else None)


def _job(job: dict[str, Any]) -> Backing:
    milliseconds = job.get("next_fire_at")
    return Backing(
        id=str(job["id"]),
        description=clip(job.get("prompt") or "", 300),
        fires_at=datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds else None,
        untimed_job=not milliseconds,
        recurring=bool(job.get("recurring")),
    )
