"""What a transcript shows to be running: shells, monitors, sub-agents, teammates and wake-ups."""

import json
import re
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from oathkeeper.model.events import ToolCall
from oathkeeper.model.records import Backing, Target
from oathkeeper.model.text import clip
from oathkeeper.runtimes.transcripts.tail import MISFIT
from oathkeeper.watch.output import output_target

KEPT = 200
UNSEEN = "unseen-agents"
SHELL_ENDS = r"\[(?:exited with code -?\d+|killed)\]\s*\Z"

_STOPPING_TOOLS = {"TaskStop", "KillShell", "KillBash"}
_NOTIFICATION = re.compile(r"(?s)<task-notification>(.*?)(?:<result>|</task-notification>|\Z)")
_TASK_ID = re.compile(r"<task-id>([^<]+)</task-id>")
_END = re.compile(r"<status>(?!running)|<event>\[Monitor (?:expired|timed out|stopped)")
_MESSAGE = re.compile(
    r'(?s)<teammate-message teammate_id="([^"]+)"[^>]*>\s*(.*?)\s*(?:</teammate-message>|\Z)'
)
OUTPUT = re.compile(r"Output is being written to: (.+?\.output)\b")
_POLLING = re.compile(r"(?s)\b(?:until|while)\b.{0,2000}?\bsleep +\d")


@dataclass
class Task:
    id: str
    description: str
    command: str = ""
    output: str | None = None
    agent: str | None = None
    """A sub-agent's or teammate's id, which names its transcript."""
    teammate: str | None = None
    moved_at: datetime | None = None
    expires_at: datetime | None = None
    is_idle: bool = False
    ends_silently: bool = False

    def as_backing(self, transcript: Path) -> Backing:
        targets: list[Target] = []
        if self.agent and "@" in self.agent:
            # A teammate in a pane of its own is one of the project's sessions, and nothing says which.
            targets.append(output_target(transcript.parent))
        elif self.agent:
            targets.append(output_target(agent_transcript(transcript, self.agent)))
        elif self.output:
            targets.append(output_target(Path(self.output), ends=SHELL_ENDS))
        return Backing(
            id=self.id,
            description=clip(f"{self.description} {self.command}".strip(), 300),
            moved_at=self.moved_at,
            targets=targets,
            polls=self.polls,
            idle=self.is_idle,
            ends_silently=self.ends_silently,
        )

    @property
    def polls(self) -> bool:
        return bool(_POLLING.search(self.command))


@dataclass
class Tasks:
    running: dict[str, Task] = field(default_factory=dict)
    jobs: dict[str, Backing] = field(default_factory=dict)
    ended: deque[str] = field(default_factory=lambda: deque(maxlen=KEPT))
    outlived: deque[Task] = field(default_factory=lambda: deque(maxlen=KEPT))
    """Shells that were running when Claude Code was killed. It no longer lists them, but they may live on."""
    _folder: Path | None = None
    _agents: dict[str, str] = field(default_factory=dict)
    """What each sub-agent was started for, in case it is resumed."""

    def teammate_for(self, description: str) -> Task | None:
        """The Stop hook lists a teammate under an id that is found nowhere else."""
        alike = [each for each in self.running.values() if each.teammate and each.description == description]
        return min(alike, key=lambda each: each.is_idle, default=None)

    def output_of(self, name: str) -> str | None:
        """All of a session's tasks write to one folder, which only some tool results name."""
        return str(self._folder / f"{name}.output") if self._folder else None

    def backing(self, transcript: Path, now: datetime) -> list[Backing]:
        tasks = [each for each in self.running.values() if not each.expires_at or each.expires_at > now]
        jobs = [each for each in self.jobs.values() if each.fires_at and each.fires_at > now]
        return [each.as_backing(transcript) for each in tasks] + jobs

    def counted(self, agents: int) -> None:
        """The runtime's own count at a turn's end includes the agents that other agents have started."""
        self.running.pop(UNSEEN, None)
        if agents > sum(bool(each.agent) for each in self.running.values()):
            self.running[UNSEEN] = Task(UNSEEN, "sub-agent")

    def returned(self, call: ToolCall, facts: dict[str, Any], output: str, at: datetime) -> None:
        """A call has succeeded. `facts` is its `toolUseResult`."""
        given = call.arguments
        if path := facts.get("backgroundOutputPath") or facts.get("outputFile"):
            self._folder = Path(path).parent
        if call.name in _STOPPING_TOOLS:
            self._end(str(given.get("task_id") or given.get("shell_id")))
        elif call.name == "TeamDelete":
            self.running = {name: each for name, each in self.running.items() if not each.teammate}
        elif call.name == "ScheduleWakeup":
            self._schedule(call, facts, at)
        elif isinstance(looked := facts.get("task"), dict) and "retrieval_status" in facts:
            if looked.get("status") not in ("running", "pending"):
                self._end(str(looked.get("task_id")))
        elif call.name == "SendMessage" and not facts.get("resumedAgentId"):
            self._message(given, facts, at)
        elif task := self._started(call, facts, output, at):
            self.running.pop(task.id, None)
            self.running[task.id] = task
            if task.id in self.ended:
                self.ended.remove(task.id)
            for kept in (self.running, self._agents):
                if len(kept) > KEPT:
                    del kept[next(iter(kept))]

    def notified(self, text: str, at: datetime) -> list[Task]:
        """Takes note of notifications and teammates' messages. Gives the tasks that they came from."""
        senders = []
        for notification in _NOTIFICATION.findall(text):
            for name in _TASK_ID.findall(notification):
                if task := self.running.get(name):
                    task.moved_at = at
                    senders += [task] if "<status>completed" in notification else []
                    if "<status>stopped" in notification and task.command:
                        self.outlived.append(replace(task, ends_silently=True))
                if _END.search(notification):
                    self._end(name)
        for name, body in _MESSAGE.findall(text):
            if task := next((each for each in self.running.values() if each.teammate == name), None):
                senders += [] if task.is_idle else [task]
                kind = _kind(body)
                task.moved_at, task.is_idle = at, kind == "idle_notification"
                if kind == "shutdown_approved":
                    del self.running[task.id]
        return senders

    def _end(self, name: str) -> None:
        self.running.pop(name, None)
        if name not in self.ended:
            self.ended.append(name)

    def _started(self, call: ToolCall, facts: dict[str, Any], output: str, at: datetime) -> Task | None:
        given = call.arguments
        description = str(given.get("description") or given.get("summary") or facts.get("summary") or "")
        if facts.get("status") == "teammate_spawned":
            name = str(facts.get("name") or given.get("name"))
            return Task(
                f"teammate:{name}", description, agent=facts.get("agentId"), teammate=name, moved_at=at
            )
        is_launched = (
            facts.get("isAsync") or facts.get("background") or facts.get("status") == "queued_to_running"
        )
        if agent := facts.get("resumedAgentId") or (is_launched and facts.get("agentId")):
            description = self._agents.setdefault(agent, description or str(facts.get("commandName", "")))
            return Task(agent, description, agent=agent, moved_at=at)
        task = facts.get("backgroundTaskId") or (call.name in ("Monitor", "Workflow") and facts.get("taskId"))
        if not task and not (given.get("run_in_background") and facts.get("status") != "completed"):
            return None
        written = OUTPUT.search(output)
        path = facts.get("backgroundOutputPath") or facts.get("transcriptDir") or (written and written[1])
        lasts = not facts.get("persistent") and facts.get("timeoutMs")
        expires_at = at + timedelta(milliseconds=lasts) if lasts else None
        # Whatever command a monitor runs, each line of it wakes the agent.
        command = "" if call.name == "Monitor" else str(given.get("command", ""))
        return Task(str(task or call.id), description, command, path, moved_at=at, expires_at=expires_at)

    def _message(self, given: dict[str, Any], facts: dict[str, Any], at: datetime) -> None:
        """A teammate that is sent anything but a request to shut down goes back to work."""
        to = str(given.get("to") or given.get("recipient") or "*").removeprefix("@")
        for task in self.running.values():
            if "request_id" not in facts and (
                to in (task.teammate, task.id) or (to == "*" and task.teammate)
            ):
                task.moved_at, task.is_idle = at, False

    def _schedule(self, call: ToolCall, facts: dict[str, Any], at: datetime) -> None:
        """A session has one wake-up: a later call replaces it, or stops it."""
        self.jobs.clear()
        given = call.arguments
        fires_at = None
        if facts.get("scheduledFor"):
            fires_at = datetime.fromtimestamp(facts["scheduledFor"] / 1000, UTC)
        elif given.get("delaySeconds") and not (facts.get("stopped") or given.get("stop")):
            fires_at = at + timedelta(seconds=given["delaySeconds"])
        if fires_at:
            description = clip(str(given.get("prompt") or given.get("reason") or ""), 300)
            self.jobs[call.id] = Backing(id=call.id, description=description, fires_at=fires_at)


def agent_transcript(transcript: Path, agent: str) -> Path:
    return transcript.with_suffix("") / "subagents" / f"agent-{agent}.jsonl"


def _kind(body: str) -> str | None:
    with suppress(*MISFIT):
        return str(json.loads(body)["type"])
    return "idle_notification" if body.startswith('{"type":"idle_notification"') else None
