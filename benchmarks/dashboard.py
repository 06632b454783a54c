"""How quick the dashboard and the reading commands are: `python -m benchmarks.dashboard`.

A key's time is the CPU time of the screen's thread from the press until the screen is drawn, so other work
on the machine does not count. The same keys over ten oaths are the baseline. Exits with 1 on a missed target.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from oathkeeper.dashboard.app import Dashboard
from oathkeeper.ledger.ledger import Ledger
from oathkeeper.model.records import Conversation, FoundPromise, Key, Oath, Status, Step, Trigger, digest
from oathkeeper.state import encode
from oathkeeper.system import client
from oathkeeper.system.home import Home

MANY, FEW = 10_000, 10
KEY_TARGET_MS = 100
COMMAND_TARGET = 15
IDLE_SECONDS = 6
KEYS = {
    "move": ["j"] * 20,
    "page, end, top": ["pagedown", "G", "g"] * 4,
    "filter": ["slash", *"build 7", "escape"],
    "detail": ["i", "escape"] * 3,
    "cancel": ["x"],
}


def filled(folder: Path, count: int) -> Home:
    """One oath in each of `count` conversations. Written directly, as a sync for each would take minutes."""
    (folder / Conversation.kind).mkdir(parents=True)
    now = datetime.now(UTC)
    for number in range(count):
        text = f"I'll tell you when build {number} is done."
        status = Status.DELIVERED if number % 4 == 3 else Status.PENDING
        oath = Oath(
            id=digest(number),
            family=digest(number),
            promise=FoundPromise(text=text, trigger=Trigger.EVENT, score=4.5),
            status=status,
            created_at=now,
            promised_at=now,
            due_at=now + timedelta(hours=1, seconds=number),
            context=f"{'The earlier steps went well. ' * 15}{text}",
            history=[Step(at=now, status=status, reason="promised; due in 1 h")],
        )
        conversation = Conversation(key=Key("generic", "", f"c{number}"), oaths=[oath], heard_at=now)
        (folder / Conversation.kind / f"{conversation.name}.json").write_bytes(encode(conversation))
    return Home(folder, folder)


async def drive(home: Home) -> dict[str, float]:
    figures = {}
    app = Dashboard(Ledger(home))
    started = time.process_time()
    async with app.run_test(size=(80, 24)) as pilot:
        while not app.snapshot.is_read:
            await asyncio.sleep(0.02)
        await pilot.pause()
        figures["until the list shows, CPU ms"] = 1000 * (time.process_time() - started)
        for name, keys in KEYS.items():
            costs = []
            for key in keys:
                started = time.thread_time()
                await pilot.press(key)
                while (name, key) == ("detail", "i") and len(app.screen_stack) == 1:
                    await asyncio.sleep(0.01)
                await pilot.pause()
                costs.append(1000 * (time.thread_time() - started))
            figures[f"key: {name}, median ms"] = statistics.median(costs)
            figures[f"key: {name}, worst ms"] = max(costs)
        started = time.process_time()
        await asyncio.sleep(IDLE_SECONDS)
        figures["idle, % of a core"] = 100 * (time.process_time() - started) / IDLE_SECONDS
    return figures


def cpu_seconds(*arguments: str) -> float:
    def once() -> float:
        process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{arguments} failed")
        return usage.ru_utime + usage.ru_stime

    return statistics.median(once() for _ in range(9))


def command_ratios(home: Home) -> dict[str, float]:
    bare = cpu_seconds("-c", "pass")
    return {
        name: cpu_seconds("-m", "oathkeeper", *home.arguments, name) / bare for name in ("list", "status")
    }


def main(scratch: Path) -> bool:
    small = filled(scratch / "few", FEW)
    few, many = (asyncio.run(drive(home)) for home in (small, filled(scratch / "many", MANY)))
    print(f"{'oaths':<34}{FEW:>8,}{MANY:>8,}")
    for name in many:
        print(f"{name:<34}{few[name]:>8.0f}{many[name]:>8.0f}")
    stopped = command_ratios(small)
    client.start_daemon(small)
    try:
        running = command_ratios(small)
    finally:
        client.stop_daemon(small)
    for name in running:
        print(f"{name}: {running[name]:.1f} times `python -c pass`; {stopped[name]:.1f} with no daemon")
    slowest = max(value for name, value in many.items() if "median" in name)
    return slowest <= KEY_TARGET_MS and max(running.values()) <= COMMAND_TARGET


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # The daemon that is started here must find none of this user's runtimes.
        os.environ.clear()
        os.environ.update(HOME=folder, PATH=folder, LANG="C.UTF-8")
        sys.exit(0 if main(Path(folder)) else "A target was missed.")
