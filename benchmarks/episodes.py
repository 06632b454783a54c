"""Whether real promises get a wake when they hang, and none when they are kept.

    python -m benchmarks.episodes [--show] [--only REPO]... [--without REPO]... EPISODES.jsonl...

Each episode is one line: `how` (kept, hanging or called_off), `promise_step`, `settled_step` and `steps`.
A step has `t` in seconds, `role` (user, notification or agent) and `text`; an agent's has `running`, `calls`
and perhaps `cut_short`. They go through the real detection and policy, with the default settings.
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from oathkeeper.audit import cases
from oathkeeper.audit.replay import Case
from oathkeeper.config import Settings
from oathkeeper.model.events import Event, Observed, ToolCall, TurnEnded, TurnStarted
from oathkeeper.model.records import Backing, Key
from oathkeeper.runtimes.claude_code.tasks import Task, Tasks

START = datetime(2026, 3, 10, 9, tzinfo=UTC)
KEY = Key("claude-code", "", "episode")
SETTINGS = Settings(timezone="UTC")
MOST_SPARE, LEAST_CAUGHT = 0.05, 0.85
SOON_BACK_SECONDS = 300
_RESET = re.compile(r"resets \d.*")
"""Episodes have no wall clock, so a stated reset is put as late as a session's limit can end."""
AGENT_TOOLS = ("Agent", "Task", "SendMessage", "Skill")


def at(seconds: float) -> datetime:
    return START + timedelta(seconds=seconds)


def events(steps: list[dict], *, hindsight: bool) -> Iterator[Event]:
    """What the reader of a transcript would have made of the steps."""
    commands: dict[str, str] = {}
    jobs, agents, prompt = Tasks(), set(), {"role": "user", "text": ""}
    for number, step in enumerate(steps):
        stamp = {"key": KEY, "at": at(step["t"]), "id": str(number)}
        if step["role"] != "agent":
            prompt = step
            if hindsight and step.get("status") == "completed" and step["task_id"] in agents:
                yield Observed(**stamp, moved={step["task_id"]: stamp["at"]})
            yield TurnStarted(**stamp, user_text=step["text"])
            continue
        for call in step["calls"]:
            commands[call.get("task_id", "")] = call["input"].get("command", "")
            if call["name"] == "ScheduleWakeup":
                jobs.returned(ToolCall(call["name"], call["input"], id=str(call["t"])), {}, "", at(call["t"]))
        agents = {task["task_id"] for task in step["running"] if task["tool"] in AGENT_TOOLS}
        error = step.get("cut_short")
        yield TurnEnded(
            **stamp,
            text=_RESET.sub("resets in 5 hours", error) if isinstance(error, str) else step["text"],
            user_text=prompt["text"],
            automatic=prompt["role"] != "user",
            interrupted=error is True,
            hears_ends=True,
            backing=[
                *(_backing(task, commands, prompt.get("t", 0)) for task in step["running"]),
                *jobs.backing(Path(), stamp["at"]),
            ],
        )


def _backing(task: dict, commands: dict[str, str], turn_began: float) -> Backing:
    command = commands.get(task["task_id"], "") if task["tool"] == "Bash" else ""
    known = Task(task["task_id"], task["description"], command, is_idle=task.get("idle", False))
    first_seen_at = at(task["started"]) if task["started"] < turn_began else None
    return known.as_backing(Path()).model_copy(update={"first_seen_at": first_seen_at})


@dataclass
class Run:
    episode: dict
    cases: list[Case]
    returned: float | None
    """When the person next spoke after the promise."""

    @property
    def wakes(self) -> list[float]:
        return sorted((wake.at - START).total_seconds() for case in self.cases for wake in case.wakes)

    @property
    def is_left_out(self) -> bool:
        """Nothing could have come sooner: the person was soon back, or a limit had yet to reset."""
        limited = (step["t"] for step in self.episode["steps"] if _RESET.search(str(step.get("cut_short"))))
        earliest = max([SOON_BACK_SECONDS, *(t + 5 * 3600 for t in limited if t > 0)])
        return self.returned is not None and self.returned <= earliest

    @property
    def is_caught(self) -> bool:
        return any(0 <= wake < (self.returned or float("inf")) for wake in self.wakes)


def run(episode: dict, *, hindsight: bool) -> Run:
    steps = episode["steps"]
    after = steps[episode["promise_step"] :]
    returned = next((step["t"] for step in after if step["role"] == "user"), None)
    found = list(events(steps, hindsight=hindsight))
    last = steps[-1 if episode["settled_step"] is None else episode["settled_step"]]
    if episode["how"] == "hanging":
        return Run(episode, list(cases(found, SETTINGS, at(steps[-1]["t"]))), returned)
    # The clock runs on, so that an oath that was wrongly left open gets its wake. What the last message
    # promises anew has no label, and is left out.
    found = [event for event in found if event.at <= at(last["t"])]
    made = [
        case for case in cases(found, SETTINGS, at(last["t"] + 86400)) if case.oath.created_at < at(last["t"])
    ]
    for case in made:
        if case.oath.promised_at == at(last["t"]):
            case.wakes = [wake for wake in case.wakes if wake.at <= at(last["t"])]
    return Run(episode, made, returned)


def measure(episodes: list[dict], *, hindsight: bool, show: bool) -> bool:
    runs = [run(episode, hindsight=hindsight) for episode in episodes if episode["promise"]]
    kept = [each for each in runs if each.episode["how"] == "kept"]
    hanging = [each for each in runs if each.episode["how"] == "hanging" and not each.is_left_out]
    spare, missed = [each for each in kept if each.wakes], [each for each in hanging if not each.is_caught]
    caught = len(hanging) - len(missed)
    print(f"  kept, and woken anyway: {len(spare)} of {len(kept)} (target: at most {MOST_SPARE:.0%})")
    print(f"  hanging, and woken in time: {caught} of {len(hanging)} (target: at least {LEAST_CAUGHT:.0%})")
    for each in spare + missed if show else ():
        print(f"\n{each.episode['id']} {each.episode['how']}: wakes {each.wakes}, person at {each.returned}")
        for step in (step for case in each.cases for step in case.oath.history):
            print(f"  {(step.at - START).total_seconds():8.0f} {step.status}: {step.reason}")
    return len(spare) <= MOST_SPARE * len(kept) and caught >= LEAST_CAUGHT * len(hanging)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="print the history of each that went wrong")
    parser.add_argument("--only", action="append", default=[], metavar="REPO")
    parser.add_argument("--without", action="append", default=[], metavar="REPO")
    arguments = parser.parse_args()
    rows = [json.loads(line) for path in arguments.files for line in path.read_text("utf-8").splitlines()]
    rows = [
        r for r in rows if r["repo"] in (arguments.only or [r["repo"]]) and r["repo"] not in arguments.without
    ]
    print("If no progress can ever be seen:")
    measure(rows, hindsight=False, show=False)
    print("If a sub-agent that goes on to finish shows progress, as its transcript does to the daemon:")
    sys.exit(0 if measure(rows, hindsight=True, show=arguments.show) else 1)


if __name__ == "__main__":
    main()
