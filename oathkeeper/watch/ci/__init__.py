"""The checks of a pull request, a run or a commit."""

from oathkeeper.model.records import Watch
from oathkeeper.model.text import one_line


def named(url: str, folder: str | None) -> Watch:
    return Watch.unseen(f"CI at {one_line(url, 200)}", "no watcher reads that address")
