"""Whether the right CI is found in real promises, and what watching costs.

    python -m benchmarks.watching [--show] [--cost] [EPISODES.jsonl]

The episodes are those of `benchmarks.episodes`. data/ci-targets.txt says what each should watch.
It exits with 1 if a target is missed.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks import speed
from benchmarks.episodes import KEY, START
from oathkeeper.config import Settings
from oathkeeper.keeper.arming import armed
from oathkeeper.model.events import ToolCall, TurnEnded
from oathkeeper.model.records import Conversation, Watch
from oathkeeper.policy import reading
from oathkeeper.runtimes import dialects
from oathkeeper.watch.ci.references import Wait
from tests.support.receiver import Receiver

LABELS = Path(__file__).parent / "data" / "ci-targets.txt"
HELD_OUT = ("desplega-ai/agent-swarm", "raman325/lock_code_manager")
SETTINGS = Settings.model_validate({"timezone": "UTC", "watch": {"ci": True}})
LEAST_RIGHT, MOST_WRONG = 0.85, 1
WATCHES, SECONDS = 1000, 30


def labels() -> dict[str, dict[str, set[str]]]:
    parts = re.split(r"(?m)^\[(.+)\]$", LABELS.read_text())[1:]
    return {
        name: {line.split()[0]: set(line.split()[1:]) for line in lines.strip().splitlines()}
        for name, lines in zip(parts[::2], parts[1::2], strict=True)
    }


def watches(episode: dict) -> list[Watch]:
    """Those that the daemon would arm. Of a call's output, an episode has only an address."""
    # The placeholder for an account's name would make each address none.
    step = json.loads(json.dumps(episode["steps"][episode["promise_step"]]).replace("<owner>", "owner"))
    calls = [
        ToolCall(each["name"], each["input"], not each.get("failed"), output=each.get("url", ""))
        for each in step["calls"]
    ]
    turn = TurnEnded(key=KEY, at=START, id="1", text=step["text"], tool_calls=calls, folder="/project")
    conversation, dialect = Conversation(key=KEY), dialects.known()
    found = armed(reading.read(conversation, turn, SETTINGS, dialect), conversation, SETTINGS, dialect)
    return [each for some in (found.watches if found else {}).values() for each in some if each.target]


def name(each: Watch) -> str:
    return Wait.of(each.target).reference.name if each.target.watcher == "ci" else each.label


def recognition(episodes: list[dict], *, show: bool) -> bool:
    found = {each["id"]: watches(each) for each in episodes if each["promise"]}
    total = Counter()
    for part, wanted in labels().items():
        counts = Counter()
        for episode, right in wanted.items():
            names = set(map(name, found[episode]))
            verdict = "wrong" if names - right else "right" if names else "none" if right else "unnamed"
            counts.update([verdict, *["named"] * bool(right)])
            if show:
                print(f"  {episode} {verdict}: {[each.label for each in found[episode]]}")
        total += counts
        print(f"CI, {part}: {counts['right']} of {counts['named']} right, {counts['wrong']} wrong")
    print(
        f"CI, in all: {total['right']} of {total['named']} right (target: at least {LEAST_RIGHT:.0%}), "
        f"{total['wrong']} wrong (target: at most {MOST_WRONG})"
    )
    others = [each for each in episodes if each["how"] == "kept" and each["waits_on"] != "github_ci"]
    for part, is_held_out in (("tuning", False), ("held-out", True)):
        some = [each["id"] for each in others if (each["repo"] in HELD_OUT) is is_held_out]
        watched = [each for each in some if found[each]]
        print(f"Other kept promises, {part} repositories: {len(watched)} of {len(some)} watched")
        for episode in watched if show else ():
            print(f"  {episode}: {[each.label for each in found[episode]]}")
    return total["right"] >= LEAST_RIGHT * total["named"] and total["wrong"] <= MOST_WRONG


def cost() -> None:
    """Half are processes, a quarter files that are absent, and a quarter files that lack their text."""
    with ExitStack() as stack:
        receiver = Receiver()
        stack.callback(receiver.close)
        home = stack.enter_context(speed.home_with(0, webhook={"url": receiver.url}))
        daemon, jobs = home.start(), []
        for number in range(WATCHES):
            file = home.user_home / f"{number}.log"
            if number % 2:
                jobs.append(stack.enter_context(subprocess.Popen(["sleep", "3600"])))
                stack.callback(jobs[-1].kill)
                named = {"pid": jobs[-1].pid}
            elif number % 4:
                file.write_text("working\n")
                named = {"file": str(file), "contains": "FINISHED"}
            else:
                named = {"file": str(file)}
            speed.send_turn(home, f"c{number}", "I'll tell you when the export finishes.", watch=[named])
        time.sleep(15)
        assert sum(each["watches"][0]["state"] == "running" for each in home.oaths()) == WATCHES
        before = speed.processor_seconds(daemon.pid)
        time.sleep(SECONDS)
        share = (speed.processor_seconds(daemon.pid) - before) / SECONDS * 100
        speed.row(f"{WATCHES:,} process and file watches, share of a core", share, 2, "%")
        ended_at = time.monotonic()
        jobs[-1].kill()
        jobs[-1].wait()
        receiver.wait_for_requests(1)
        speed.row("From the end of one of them to its wake", time.monotonic() - ended_at, 2, "s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--show", action="store_true", help="print what each episode would watch")
    parser.add_argument(
        "--cost", action="store_true", help="measure the daemon too; the default with no file"
    )
    arguments = parser.parse_args()
    lines = arguments.file.read_text("utf-8").splitlines() if arguments.file else []
    is_met = not lines or recognition([json.loads(line) for line in lines], show=arguments.show)
    if arguments.cost or not lines:
        cost()
    sys.exit(0 if is_met and not speed.missed else 1)


if __name__ == "__main__":
    main()
