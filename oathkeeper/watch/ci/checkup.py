"""What `doctor` says of watching CI. Without it the timer still keeps a promise, so nothing is an error."""

import shutil
from collections.abc import Iterator
from urllib.parse import quote

from oathkeeper.system.setup import Check
from oathkeeper.watch.ci import remotes
from oathkeeper.watch.ci.asking import PROGRAMS, Asker
from oathkeeper.watch.ci.standing import Unreadable


def checks(folder: str) -> Iterator[Check]:
    """In a project, it reads the project's repository as a watch would."""
    found = [f"`{each}`" for each in PROGRAMS.values() if shutil.which(each)]
    if not found:
        fix = "Install `gh` for GitHub or `glab` for GitLab, and log in with it."
        yield Check("ci", "warning", "Neither `gh` nor `glab` is on the PATH.", fix)
        return
    try:
        known = remotes.remotes(folder)
        for remote in {each.host: each for each in reversed(known)}.values():
            yield _reading(remote, folder)
    except Unreadable as error:
        yield _warning(str(error))
        return
    if not known:
        yield Check("ci", "ok", f"Found {' and '.join(found)}. Run this in a project to try the login too.")


def _reading(remote: remotes.Remote, folder: str) -> Check:
    try:
        forge = remotes.forge_of(remote.host, folder)
        paths = {
            "github": f"repos/{remote.repository}/actions/runs?per_page=1",
            "gitlab": f"projects/{quote(remote.repository, safe='')}/pipelines?per_page=1",
        }
        asker = Asker(forge, remote.host)
        asker.get("user")  # A public repository answers without a login, and its pull requests do not.
        asker.get(paths[forge])
    except Unreadable as error:
        return _warning(str(error))
    except ValueError:
        return _warning(f"the answer of {remote.host} was not understood; update `gh` or `glab`")
    return Check("ci", "ok", f"`{PROGRAMS[forge]}` reads the CI of {remote.repository} at {remote.host}.")


def _warning(why: str) -> Check:
    cause, _, fix = why.rpartition("; ")
    return Check("ci", "warning", f"It cannot be watched: {cause}.", f"{fix[:1].upper()}{fix[1:]}.")
