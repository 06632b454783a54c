"""What a rollout shows to be running: commands, by their session numbers, and sub-agents, by their ids."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from oathkeeper.model.records import Backing, Target
from oathkeeper.model.text import clip
from oathkeeper.runtimes.transcripts import jsonl, tail
from oathkeeper.runtimes.transcripts.tail import MISFIT
from oathkeeper.watch.output import output_target

KEPT = 200
TURN_ENDS = ("task_complete", "turn_aborted")

_LEFT_RUNNING = re.compile(r"(?m)^Process running with session ID (\d+)")
_SPAWNED = re.compile(r'\{"agent_id": ?"([\w-]+)"')
_AGENT_ID = re.compile(r"[\w-]+")


class Call(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    at: datetime


@dataclass
class Agent:
    since: datetime
    rollout: Path | None = None


class Work:
    def __init__(self, rollout: Path) -> None:
        self._rollout = rollout
        self._commands: dict[str, str] = {}
        self._agents: dict[str, Agent] = {}

    def backing(self, start: int | None = None) -> list[Backing]:
        """With `start`, which is how far the rollout has been read, each can be watched."""
        return [
            Backing(
                id=name,
                description=description,
                ends_silently=True,
                targets=[] if start is None else self._targets(name, start),
            )
            for name, description in (self._commands | dict.fromkeys(self._agents, "sub-agent")).items()
        ]

    def returned(self, call: Call, output: str) -> None:
        target = str(call.arguments.get("target"))
        if started := _LEFT_RUNNING.search(output.partition("Output:")[0]):
            self._commands.setdefault(started[1], clip(str(call.arguments.get("cmd") or "command"), 300))
        elif call.tool == "spawn_agent" and (spawned := _SPAWNED.match(output)):
            self._agents[spawned[1]] = Agent(call.at)
        # A call that fails is answered in prose.
        elif call.tool == "send_input" and output.startswith("{") and _AGENT_ID.fullmatch(target):
            self._agents[target] = Agent(call.at)
        elif call.tool == "close_agent":
            self.end(target)
        elif call.tool == "write_stdin":
            self.end(str(call.arguments.get("session_id")))
        for kept in (self._commands, self._agents):
            if len(kept) > KEPT:
                del kept[next(iter(kept))]

    def end(self, name: str) -> bool:
        """Whether it was running."""
        return bool(self._commands.pop(name, None) or self._agents.pop(name, None))

    def finished_agents(self) -> list[tuple[datetime, str]]:
        """In order, by their own rollouts: one that has been given more work never reports to its parent."""
        found = []
        for name, agent in list(self._agents.items()):
            agent.rollout = agent.rollout or _rollout_of(name, self._rollout)
            if at := _first_end(agent):
                found.append((at, name))
        return sorted(found)

    def forget_lost(self, change: dict[str, Any]) -> None:
        """Work that dies with Codex gets no end of its own. A later `world_state` row sets it to null."""
        for name, state in ((change.get("command_sessions") or {}).get("sessions") or {}).items():
            if state is None:
                self.end(name)
        if "subagents" in (environments := change.get("environments") or {}):
            listed = environments["subagents"] or ""
            self._agents = {name: agent for name, agent in self._agents.items() if name in listed}

    def _targets(self, name: str, start: int) -> list[Target]:
        if name in self._commands:
            return [output_target(self._rollout, ends=rf'"process_id": ?"{name}"', start=start)]
        if own := self._agents[name].rollout:
            with suppress(OSError):
                ends = rf'"type": ?"(?:{"|".join(TURN_ENDS)})"'
                return [output_target(own), output_target(own, ends=ends, start=own.stat().st_size)]
        return [
            output_target(self._rollout, ends=rf"<subagent_notification>[^\n]{{0,40}}{name}", start=start)
        ]


def _rollout_of(agent: str, parent: Path) -> Path | None:
    """It is filed under the day on which it began, which is its parent's or a later one."""
    days = [parent.parent]
    if parent.match("sessions/*/*/*/*"):
        days += sorted(day for day in parent.parents[3].glob("*/*/*") if day > parent.parent)
    return next((path for day in days for path in day.glob(f"rollout-*-{agent}.jsonl")), None)


def _first_end(agent: Agent) -> datetime | None:
    found = None
    for row in tail.rows(agent.rollout) if agent.rollout else ():
        with suppress(*MISFIT):
            if (at := jsonl.timestamp(row["timestamp"])) < agent.since:
                break
            if row["payload"]["type"] in TURN_ENDS:
                found = at
    return found
