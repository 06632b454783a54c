"""How long `oathkeeper audit` takes over a gigabyte of transcripts, and in how much memory.

    python -m benchmarks.audit [--megabytes 1000] [--files 20] [--tool-calls 6] [--folder SCRATCH]

The transcripts are Claude Code sessions, made up here from the detection examples and deleted afterwards.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from oathkeeper.audit import WORKERS

MOST_SECONDS_A_GIGABYTE, MOST_MEGABYTES = 60, 200
EXAMPLE_SHARE = 0.37
"""Makes about one turn in eight a promise, as in a random sample of real ones."""
SENTENCE = "Changed line {} of the reader, which now takes the header first."
EXAMPLES = Path(__file__).parent / "examples" / "tuning.jsonl"
SOURCE = Path(__file__).read_text(encoding="utf-8") * 10
BOOKKEEPING = {"sessionId": "0" * 36, "cwd": "/srv/app", "usage": {f"counter_{n}": n for n in range(30)}}


def rows(tool_calls: int) -> Iterator[dict]:
    """Turns without end. No two texts are the same, so that no cache flatters the result."""
    chance, numbers, at = random.Random(0), count(), datetime(2018, 1, 1, tzinfo=UTC)
    examples = [json.loads(line) for line in EXAMPLES.read_bytes().splitlines()]
    coding = [each["text"] for each in examples if (each["lang"], each.get("voice")) == ("en", "coding")]

    def row(role: str, content: object, **more: object) -> dict:
        stamp = {"uuid": f"{next(numbers):036}", "timestamp": at.isoformat()}
        return {"type": role, "message": {"role": role, "content": content}, **stamp, **BOOKKEEPING, **more}

    while True:
        example = chance.choice(coding) if chance.random() < EXAMPLE_SHARE else ""
        at += timedelta(minutes=chance.choice([1, 2, 4, 30, 300]))
        yield row("user", f"Tidy up line {next(numbers)} of the reader")
        for _ in range(chance.randint(0, 2 * tool_calls)):
            name, output = f"call-{next(numbers)}", SOURCE[: int(chance.expovariate(1 / 2000))]
            use = {"type": "tool_use", "id": name, "name": "Bash", "input": {"command": "ls"}}
            yield row("assistant", [use])
            result = {"type": "tool_result", "tool_use_id": name, "content": output}
            yield row("user", [result], toolUseResult={"stdout": output})
        report = " ".join(SENTENCE.format(next(numbers)) for _ in range(8))
        yield row("assistant", [{"type": "text", "text": f"{report}\n\n{example}"}])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--files", type=int, default=20)
    parser.add_argument("--tool-calls", type=int, default=6, help="a turn, on average")
    parser.add_argument("--folder", type=Path, help="where to put the transcripts meanwhile")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        lines = (json.dumps(row).encode() + b"\n" for row in rows(arguments.tool_calls))
        for number in range(arguments.files):
            with open(f"{scratch}/{number}.jsonl", "wb") as file:
                while file.tell() < arguments.megabytes * 10**6 / arguments.files:
                    file.write(next(lines))
        started = time.monotonic()
        command = [sys.executable, "-m", "oathkeeper", "audit", "--json", scratch]
        environment = {"HOME": scratch, "OATHKEEPER_HOME": f"{scratch}/home"}
        report = json.loads(
            subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
        )
        elapsed = time.monotonic() - started
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = usage.ru_utime + usage.ru_stime
    # The system tells only the largest process's peak.
    megabytes = (WORKERS + 1) * usage.ru_maxrss / (10**6 if sys.platform == "darwin" else 10**3)
    print(f"{arguments.megabytes} MB, {report['turns']} turns, {report['promises']} promises")
    print(f"{elapsed:.1f} s ({seconds:.1f} s of CPU), {megabytes:.0f} MB of memory at most")
    is_fast = elapsed < MOST_SECONDS_A_GIGABYTE * arguments.megabytes / 1000
    sys.exit(0 if is_fast and megabytes < MOST_MEGABYTES else 1)


if __name__ == "__main__":
    main()
