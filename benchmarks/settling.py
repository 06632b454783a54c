"""How often a promise that was kept gets a wake, and how often one that is owed gets none.

    python -m benchmarks.settling [--show] [--unrelated AGENT-TURNS.jsonl] [FILE...]

Each conversation goes through the real detection and policy on its own clock, which then runs on for a week.
In a file, a blank line separates conversations, and the first paragraph is a note. The lines are:

    3 > text       at minute 3 the person says this
    3 ! id         task or job `id` ends, and its notification begins a turn (any other text is the prompt)
    3 <            a turn begins, and the runtime does not say why
    + id text      a background task starts;  - id  it has ended unannounced
    @ 20 id text   a job is scheduled for minute 20
    < text         the agent ends its turn; "\\n" is a line break
    LABEL < text   the same, with a promise: kept, restated (and then kept), called_off or owed

An oath made in a turn with no label counts against the labelled promise before it.
"""

import argparse
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from oathkeeper.audit import cases
from oathkeeper.audit.replay import Case
from oathkeeper.config import Settings
from oathkeeper.detect import detect
from oathkeeper.model.events import TurnEnded
from oathkeeper.model.records import Backing, Key

START = datetime(2026, 3, 10, 9, tzinfo=UTC)
END = START + timedelta(days=7)
KEY = Key("generic", "", "c")
SETTINGS = Settings(timezone="UTC")
UNRELATED_TURNS = 10
DATA = Path(__file__).parent / "data"
MOST_SPARE, MOST_LOST = 0.05, 0.02

_LINE = re.compile(r"(?:(?P<minute>[\d.]+) |(?P<label>[a-z_]+) )?(?P<sign>[<>!+@-]) ?(?P<text>.*)")


@dataclass
class Labelled:
    label: str
    script: str
    is_detected: bool
    turns: list[str] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)

    @property
    def is_woken(self) -> bool:
        return any(case.first_wake_at for case in self.cases)

    @property
    def is_wrong(self) -> bool:
        return self.is_woken != (self.label == "owed")


def read(script: str) -> Iterator[tuple[TurnEnded, str | None]]:
    running: dict[str, Backing] = {}
    at, prompt, automatic = START, "", False
    for number, line in enumerate(script.splitlines()):
        parsed = _LINE.fullmatch(line)
        if not parsed:
            raise SystemExit(f"Cannot read this line: {line}")
        sign, text = parsed["sign"], parsed["text"].replace("\\n", "\n")
        if parsed["minute"]:
            at, prompt, automatic = START + timedelta(minutes=float(parsed["minute"])), text, sign == "!"
            if automatic and (ended := running.pop(text, None)):
                prompt = ended.description if ended.fires_at else _notification(ended)
        elif sign == "+":
            name, description = text.split(" ", 1)
            running[name] = Backing(id=f"task-{name}", description=description)
        elif sign == "@":
            minute, name, description = text.split(" ", 2)
            fires_at = START + timedelta(minutes=float(minute))
            running[name] = Backing(id=f"job-{name}", description=description, fires_at=fires_at)
        elif sign == "-":
            del running[text]
        else:
            turn = TurnEnded(
                key=KEY,
                at=at,
                id=str(number),
                text=text,
                user_text=prompt,
                automatic=automatic,
                backing=list(running.values()),
            )
            yield turn, parsed["label"]


def _notification(task: Backing) -> str:
    return (
        f"<task-notification>\n<task-id>{task.id}</task-id>\n<status>completed</status>\n"
        f'<summary>Background command "{task.description}" completed</summary>\n</task-notification>'
    )


def run(script: str) -> list[Labelled]:
    turns = list(read(script))
    promises: list[Labelled] = []
    for turn, label in turns:
        if label:
            found = detect(turn.text, now=turn.at, settings=SETTINGS, user_text=turn.user_text)
            promises.append(Labelled(label, script, bool(found.promises)))
        promises[-1].turns.append(turn.id)
    for case in cases((turn for turn, _ in turns), SETTINGS, END):
        next(promise for promise in promises if case.turn in promise.turns).cases.append(case)
    return promises


def measure(path: Path, show: bool) -> bool:
    scripts = path.read_text(encoding="utf-8").strip().split("\n\n")[1:]
    promises = [promise for script in scripts for promise in run(script)]
    # What detection never saw could not be woken, rightly or wrongly, and is counted apart.
    total = Counter(promise.label for promise in promises if promise.is_detected)
    wrong = Counter(promise.label for promise in promises if promise.is_detected and promise.is_wrong)
    kept, spare = total["kept"] + total["restated"], wrong["kept"] + wrong["restated"]
    split = sum(len(promise.cases) > 1 for promise in promises if promise.label == "restated")
    print(f"{path.name}: {len(scripts)} conversations, {len(promises)} promises")
    print(f"  kept unaided and woken: {spare} of {kept} ({spare / kept:.1%}; target {MOST_SPARE:.0%})")
    missed = sum(promise.label == "owed" and not promise.is_detected for promise in promises)
    lost, owed = wrong["owed"], total["owed"]
    print(f"  owed and closed with no wake: {lost} of {owed} ({lost / owed:.1%}; target {MOST_LOST:.0%})")
    print(f"  owed and never detected: {missed} more")
    print(f"  called off and woken: {wrong['called_off']} of {total['called_off']}")
    print(f"  restated as a second oath: {split} of {total['restated']}")
    for promise in promises if show else ():
        if promise.is_wrong:
            print(f"\n--- {promise.label}\n{promise.script}")
            for case in promise.cases:
                print("\n".join(f"    {step.status}: {step.reason}" for step in case.oath.history[:-1]))
                print(f"    => {case.oath.status}: {case.oath.reason}")
    return spare <= MOST_SPARE * kept and lost <= MOST_LOST * owed


def measure_unrelated(path: Path, show: bool) -> bool:
    """Follows each real promise with real turns from other projects, which cannot have kept it."""
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    chance, lost, pairs = random.Random(0), 0, 0
    for row in (row for row in rows if row["promise"]):
        others = [other for other in rows if other["repo"] != row["repo"] and not _is_automatic(other)]
        for other in chance.sample(others, UNRELATED_TURNS):
            turns = [_real_turn(row, 0), _real_turn(other, 0.2)]
            found = [case for case in cases(turns, SETTINGS, END) if case.turn == row["id"]]
            pairs += bool(found)
            is_lost = all(
                not case.first_wake_at or case.oath.promise.text != case.first_words for case in found
            )
            if found and is_lost:
                lost += 1
                if show:
                    print(f"\n{found[0].first_words}\n  > {other['user'][:200]!r}")
                    print(f"  {found[0].oath.history[1].reason}")
    print(f"{path.name}: closed or replaced by an unrelated turn: {lost} of {pairs} ({lost / pairs:.1%})")
    return lost <= MOST_LOST * pairs


def _is_automatic(row: dict) -> bool:
    return row["user"].startswith("<task-notification>")


def _real_turn(row: dict, minute: float) -> TurnEnded:
    at = START + timedelta(minutes=minute)
    return TurnEnded(
        key=KEY, at=at, id=row["id"], text=row["text"], user_text=row["user"], automatic=_is_automatic(row)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, default=sorted(DATA.glob("settling-*.txt")))
    parser.add_argument("--show", action="store_true", help="print each conversation that went wrong")
    parser.add_argument("--unrelated", type=Path, help="real turns: id, text, user, promise and repo a line")
    arguments = parser.parse_args()
    met = [measure(path, arguments.show) for path in arguments.files]
    if arguments.unrelated:
        met.append(measure_unrelated(arguments.unrelated, arguments.show))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
