"""The checks of a pull request, a run or a commit, on GitHub or GitLab.

Naming a target runs nothing. Its watcher places it by the project's remotes, and polls it there.
"""

import os
import threading
import time
from dataclasses import replace

from oathkeeper import watch
from oathkeeper.config import Settings
from oathkeeper.model.records import Seen, Sight, Target, Watch
from oathkeeper.model.text import one_line
from oathkeeper.watch.ci import polling, recognising, remotes
from oathkeeper.watch.ci.references import Reference, Wait, addresses
from oathkeeper.watch.ci.standing import Unreadable

OFF = Sight(Seen.UNSEEN, "watching CI is off; `oathkeeper config set watch.ci true` turns it on")


def named(url: str, folder: str | None) -> Watch:
    found = addresses(url)
    if len(found) != 1:
        why = "give the address of a pull request, merge request, run, pipeline or commit"
        return Watch.unseen(f"CI at {one_line(url, 200)}", why)
    return _watch(found[0], folder, for_merge=False)


def recognise(clues: watch.Clues) -> list[Watch]:
    found = recognising.awaited(clues)
    for_merge = bool(found) and recognising.is_for_merge(clues)
    watches = (_watch(each, clues.folder, for_merge=for_merge and each.kind == "pull") for each in found)
    return [as_allowed(each, clues.settings) for each in watches]


def as_allowed(each: Watch, settings: Settings) -> Watch:
    """It keeps its target, so that turning the setting on takes effect at once."""
    is_off = each.target and each.target.watcher == "ci" and not settings.watch.ci
    return each.model_copy(update={"state": OFF.state, "note": OFF.note}) if is_off else each


def _watch(reference: Reference, folder: str | None, *, for_merge: bool) -> Watch:
    label = f"{'the merge' if for_merge else 'CI'} of {reference.label}"
    if not (folder and os.path.isabs(folder)) or "\0" in folder:
        return Watch.unseen(label, "the project's folder, and so its remotes, are not known; send `cwd`")
    target = Wait(reference, os.path.normpath(folder), for_merge).target
    return Watch(target=target, label=label, state=Seen.RUNNING, note="not looked at yet")


class Watcher(watch.Watcher):
    is_slow = True

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._wait = Wait.of(target)
        self._lock = threading.Lock()
        self._polls: polling.Polls | None = None
        self._lost = ""
        self._place_at = 0.0

    def look(self, settings: Settings) -> Sight:
        if not settings.watch.ci:
            return OFF
        with self._lock:
            # A branch is placed again and again, because each push moves it.
            if (
                self._polls is None or self._wait.reference.kind == "branch"
            ) and time.monotonic() >= self._place_at:
                self._place_at = time.monotonic() + settings.poll_seconds
                self._place()
            if self._polls is None:
                return Sight(Seen.UNSEEN, self._lost)
            return self._polls.sight(settings, for_merge=self._wait.for_merge)

    def _place(self) -> None:
        wait = self._wait
        try:
            reference = remotes.with_branch(wait.reference, wait.folder)
            polls = polling.polls_of(remotes.place(reference, wait.folder))
        except Unreadable as error:
            self._lost = one_line(str(error), 300)
            return
        if polls is not self._polls:
            polls.doubt()
        self._polls, self._wait = polls, replace(wait, reference=reference)
