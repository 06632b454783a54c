"""A process. It is at work for as long as it lives, and one that has only its pid is another."""

import re
from collections.abc import Iterator

from oathkeeper import watch
from oathkeeper.config import Settings
from oathkeeper.lang.progress import says
from oathkeeper.lang.terms import terms
from oathkeeper.model.records import Seen, Sight, Target, Watch
from oathkeeper.system import native, processes
from oathkeeper.watch import ci

LOOKS_BETWEEN_CHECKS = 20
"""Whether the pid is still the same process costs twenty times more to ask than whether it is taken."""
MOST = 10
BRIEF_CHARACTERS = 600
OLDEST_SECONDS = 12 * 3600

_surely_runs = native.surely_runs  # Finding it in `native` costs as much as calling it.
_RUNNING = Sight(Seen.RUNNING, "running", is_busy=True)
_PIDS = re.compile(
    r"(?i)(?<![a-z])(?:pids?|process(?: id)?)\W{0,5}(?:is )?((?:\d{2,7}\b(?![.:]\d)(?:, | and |, and )?)+)"
)
_WAITED_FOR = re.compile(r"(?:\bwait|\bkill -0|\bps -p|--pid)[ =]+(\d{2,7})\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n。]")


def named(pid: int) -> Watch:
    if (began := processes.began_at(pid)) is None:
        return Watch.unseen(
            f"process {pid}",
            "no such process runs here; it has ended, or is in a sandbox or on another machine",
        )
    target = Target(watcher="process", details={"pid": pid, "seen_at": began})
    return Watch(target=target, label=f"process {pid}", state=Seen.RUNNING, note=_RUNNING.note)


def recognise(clues: watch.Clues) -> list[Watch]:
    if says("forge", clues.awaited) or says("outside", clues.awaited) or ci.recognise(clues):
        return []
    is_brief, subject = len(clues.message) <= BRIEF_CHARACTERS, terms(clues.promise)
    pids = [
        int(pid)
        for pid, words in _mentions(clues)
        if not says("service", words) and (is_brief or pid in clues.promise or terms(words) & subject)
    ]
    return [each for pid in list(dict.fromkeys(pids))[:MOST] if (each := _as_job(pid, clues.request))]


def _mentions(clues: watch.Clues) -> Iterator[tuple[str, str]]:
    """Each pid, with the words around it."""
    for sentence in _SENTENCE_END.split(clues.message):
        for listed in _PIDS.findall(sentence):
            yield from ((pid, sentence) for pid in re.findall(r"\d+", listed))
    for call in (each for each in clues.calls if each.succeeded):
        printed = (
            re.findall(r"(?m)(?:^|[\s=:])(\d{2,7})\s*$", call.output)[-1:] if "$!" in call.command else []
        )
        yield from ((pid, call.command) for pid in printed + _WAITED_FOR.findall(call.command))


def _as_job(pid: int, request: str) -> Watch | None:
    """A server never ends. A sandbox's pids are those of old and foreign processes out here."""
    facts = processes.facts(pid)
    if facts and (facts.listens or says("service", facts.command)):
        return None
    if facts and str(pid) not in request and not (facts.is_ours and facts.age < OLDEST_SECONDS):
        return Watch.unseen(f"process {pid}", "here that is another process; the agent's may be in a sandbox")
    return named(pid)


class Watcher(watch.Watcher):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._pid, self._seen_at = int(str(target.details["pid"])), float(str(target.details["seen_at"]))
        self._unchecked = 0

    def look(self, settings: Settings) -> Sight:
        if self._unchecked and _surely_runs(self._pid):
            self._unchecked -= 1
            return _RUNNING
        is_running = processes.is_running(self._pid, self._seen_at)
        self._unchecked = LOOKS_BETWEEN_CHECKS * is_running
        return _RUNNING if is_running else Sight(Seen.ENDED, "it has exited")
