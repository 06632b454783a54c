"""What one poll showed, in words that fit both kinds of server."""

from dataclasses import dataclass

from oathkeeper.model.text import one_line

MOST_NAMED = 5
NAME_CHARACTERS = 40


class Unreadable(Exception):
    """Its text gives the cause, and then the fix."""

    def __init__(self, why: str, *, may_pass: bool = False, status: int | None = None) -> None:
        super().__init__(why)
        self.may_pass, self.status = may_pass, status


@dataclass(frozen=True)
class Check:
    name: str
    result: str | None
    """None until it has finished."""
    has_passed: bool = False
    attempt: str = ""
    """Whatever tells it from a re-run."""


@dataclass(frozen=True)
class Standing:
    head: str
    checks: frozenset[Check]
    closed_as: str | None = None
    """Either `merged` or `closed`."""

    @property
    def failed(self) -> list[Check]:
        failed = (each for each in self.checks if each.result and not each.has_passed)
        return sorted(failed, key=lambda each: each.name)

    @property
    def is_finished(self) -> bool:
        return bool(self.checks) and all(each.result for each in self.checks)

    @property
    def progress(self) -> str:
        if not self.checks:
            return "no checks yet"
        done = f"{sum(bool(each.result) for each in self.checks)} of {self._count} done"
        return f"{done}, {len(self.failed)} failed" if self.failed else done

    @property
    def verdict(self) -> str:
        failed, at = self.failed, f" at {one_line(self.head[:7], 7)}" * bool(self.head)
        if not failed:
            return f"{self._count} passed{at}" if self.is_finished else self.progress
        names = [
            f"{one_line(each.name, NAME_CHARACTERS)} ({one_line(each.result or '', 20)})"
            for each in failed[:MOST_NAMED]
        ]
        more = f", and {len(failed) - MOST_NAMED} more" * (len(failed) > MOST_NAMED)
        return f"{len(failed)} of {self._count} failed{at}: {', '.join(names)}{more}"

    @property
    def _count(self) -> str:
        return f"{len(self.checks)} check{'s' * (len(self.checks) != 1)}"
