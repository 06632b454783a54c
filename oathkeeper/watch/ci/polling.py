"""When a subject is polled, and what its polls add up to."""

import threading
import time
from collections.abc import Callable
from functools import partial
from weakref import WeakValueDictionary

from oathkeeper.config import Settings
from oathkeeper.model.records import Seen, Sight
from oathkeeper.watch.ci import github, gitlab
from oathkeeper.watch.ci.asking import Asker
from oathkeeper.watch.ci.references import Subject
from oathkeeper.watch.ci.standing import Standing, Unreadable

BACKOFF, SLOWEST = 1.5, 4
"""While nothing changes, each gap is that much longer, up to that many times `pollSeconds`."""

_shared: WeakValueDictionary[Subject, "Polls"] = WeakValueDictionary()
_sharing = threading.Lock()


def polls_of(subject: Subject) -> "Polls":
    forge = github if subject.forge == "github" else gitlab
    with _sharing:
        return _shared.setdefault(
            subject, Polls(partial(forge.standing, subject, Asker(subject.forge, subject.host)))
        )


class Polls:
    def __init__(self, read: Callable[[], Standing], clock: Callable[[], float] = time.monotonic) -> None:
        self._read, self._clock = read, clock
        self._lock = threading.Lock()
        self._polled_at: float | None = None
        self._standing: Standing | None = None
        self._changed_at = self._read_at = 0.0
        self._repeats = 0
        """How many polls since have shown the same."""
        self._error: Unreadable | None = None
        self._failures = 0

    def doubt(self) -> None:
        """For a new wait, which may follow a push: two more polls must agree before it ends."""
        with self._lock:
            self._repeats = -1

    def sight(self, settings: Settings, *, for_merge: bool) -> Sight:
        with self._lock:
            gap = settings.poll_seconds * min(
                BACKOFF ** min(max(self._repeats, 0) + self._failures, 10), SLOWEST
            )
            if self._polled_at is None or self._clock() >= self._polled_at + gap:
                self._poll()
            return self._judged(settings.default_delay_seconds, for_merge)

    def _poll(self) -> None:
        try:
            standing = self._read()
        except Unreadable as error:
            # With its traceback, it would keep this object alive.
            self._failed(Unreadable(str(error), may_pass=error.may_pass))
        except (ValueError, LookupError, TypeError, AttributeError):
            self._failed(Unreadable("the answer was not understood; update `gh` or `glab`", may_pass=True))
        else:
            self._read_at, self._error, self._failures = self._clock(), None, 0
            self._repeats += 1
            if standing != self._standing:
                self._standing, self._changed_at, self._repeats = standing, self._read_at, 0
        self._polled_at = self._clock()

    def _failed(self, error: Unreadable) -> None:
        self._error, self._failures = error, self._failures + 1

    def _judged(self, patience: float, for_merge: bool) -> Sight:
        standing, error = self._standing, self._error
        if standing is None:
            # After a restart, this may well have been seen before.
            is_early = error and error.may_pass and self._failures == 1
            return Sight(Seen.RUNNING, "no answer yet") if is_early else Sight(Seen.UNSEEN, str(error))
        if self._failures > 1 and self._clock() - self._read_at >= patience:
            return Sight(Seen.UNSEEN, str(error))
        if standing.closed_as:
            return Sight(Seen.ENDED, standing.closed_as + f"; {standing.verdict}" * bool(standing.checks))
        # Just after a push the list is empty or partial, or is still that of the commit before.
        if self._repeats > 0 and (standing.failed if for_merge else standing.is_finished):
            return Sight(Seen.ENDED, standing.verdict)
        if for_merge:
            return Sight(Seen.RUNNING, f"{standing.progress}; not merged yet")
        if not standing.checks and self._repeats > 0 and self._read_at - self._changed_at >= patience:
            return Sight(Seen.UNSEEN, "no CI appeared; check that a workflow runs for this commit")
        return Sight(Seen.RUNNING, standing.progress)
