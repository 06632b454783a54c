"""What a turn left running, and which of the person's own tools it called."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from oathkeeper.model.events import ToolCall
from oathkeeper.model.records import Backing
from oathkeeper.model.text import clip
from oathkeeper.runtimes.transcripts import tail
from oathkeeper.runtimes.transcripts.tail import MISFIT

ENDED = ("completed", "failed", "killed", "stopped", "cancelled")


def backing(payload: dict[str, Any]) -> list[Backing]:
    """An entry in a shape that we do not know is left out: it must not cost the turn its oath."""
    found = []
    for field, read in (("background_tasks", _task), ("session_crons", _job)):
        for entry in payload[field] if isinstance(payload.get(field), list) else ():
            with suppress(*MISFIT, OSError):
                if entry.get("status") not in ENDED:
                    found.append(read(entry))
    return found


def tool_calls(transcript: Path, prompt_id: str | None, ended_at: datetime) -> list[ToolCall]:
    """Calls to MCP tools, which may send or schedule. The payload itself reports what built-in ones did."""
    calls: list[ToolCall] = []
    succeeded = set()
    for row in tail.rows(transcript, before=ended_at):
        if row.get("subtype") == "stop_hook_summary" or row.get("promptId", prompt_id) != prompt_id:
            break
        with suppress(*MISFIT):
            for block in reversed(row["message"]["content"]):
                if block["type"] == "tool_result" and not block.get("is_error"):
                    succeeded.add(block["tool_use_id"])
                elif block["type"] == "tool_use" and block["name"].startswith("mcp__"):
                    name = block["id"]
                    calls.append(ToolCall(block["name"], dict(block["input"]), name in succeeded, name))
    return calls[::-1]


def _task(task: dict[str, Any]) -> Backing:
    words = [task.get("description"), task.get("command"), "sub-agent" * (task.get("type") == "subagent")]
    return Backing(id=str(task["id"]), description=clip(" ".join(filter(None, words)), 300))


def _job(job: dict[str, Any]) -> Backing:
    milliseconds = job.get("next_fire_at")
    return Backing(
        id=str(job["id"]),
        description=clip(job.get("prompt") or "", 300),
        fires_at=datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds else None,
        untimed_job=not milliseconds,
        recurring=bool(job.get("recurring")),
    )
