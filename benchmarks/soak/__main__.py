"""Drives real hooks and daemons through injected faults, and checks the guarantees.

    python -m benchmarks.soak [--turns 10000] [--faults 200] [--hooks 32] [--seed 1]

It runs in Linux namespaces of its own, with only loopback and a small disk that it can fill.
"""

import argparse
import os
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.soak import faults
from benchmarks.soak.agents import Agents
from benchmarks.soak.checks import check_round
from tests.support.installation import Installation

DISK = "/mnt"
ROUNDS = 4


def enter_namespaces():
    mount = f'mount -t tmpfs -o size=128m tmpfs {DISK} && exec "$@"'
    again = [sys.executable, "-m", "benchmarks.soak", "--inside", *sys.argv[1:]]
    isolated = [sys.executable, "-m", "tests.runtimes.isolation", *again]
    os.execvp("unshare", ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh", *isolated])


def run_round(world, numbers, planned, hooks):
    """The faults are spread evenly over the turns, so the run ends however fast the machine is."""
    with ThreadPoolExecutor(hooks) as pool:
        turns = [pool.submit(world.agents.take_turn, number) for number in numbers]
        for index, fault in enumerate(planned):
            turns[len(turns) * index // len(planned)].result()
            time.sleep(world.random.uniform(0, 0.05))
            fault(world)
        for turn in turns:
            turn.result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"turns": 10_000, "faults": 200, "hooks": 32, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        enter_namespaces()

    installation = Installation(Path(DISK))
    world = faults.World(installation, Agents(installation, options.seed), random.Random(options.seed))
    injected, totals, violations, started = Counter(), Counter(), [], time.monotonic()
    size = -(-options.turns // ROUNDS)
    try:
        for index in range(ROUNDS):
            numbers = range(index * size, (index + 1) * size)
            planned = faults.plan(world.random, -(-options.faults // ROUNDS), deletes_home=index > 0)
            injected.update(fault.__name__.replace("_", " ") for fault in planned)
            run_round(world, numbers, planned, options.hooks)
            violations += check_round(world, numbers, totals)
            print(f"round {index + 1} of {ROUNDS}: {len(violations)} violations so far", flush=True)
    finally:
        installation.stop()

    print(f"\n{size * ROUNDS} turns from {options.hooks} hooks in {time.monotonic() - started:.0f} s")
    print(f"{injected.total()} faults: {', '.join(f'{count} {name}' for name, count in injected.items())}")
    for name, count in sorted(totals.items()):
        print(f"{count:7} {name}")
    print(f"slowest hook: {max(hook.seconds for hook in world.agents.hooks):.2f} s")
    print(*sorted(violations, reverse=True)[:30], f"{len(violations)} violations", sep="\n")
    sys.exit(bool(violations))


main()
