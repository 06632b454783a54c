"""Placing a reference by the project's git remotes, whose hosts are the only ones that are ever asked."""

import os
import re
from dataclasses import dataclass, replace

from oathkeeper.model.text import printable
from oathkeeper.system import programs
from oathkeeper.watch.ci.references import HOST, REPOSITORY, Forge, Reference, Subject, usual_host
from oathkeeper.watch.ci.standing import Unreadable

GIT_SECONDS = 10
PREFERRED = ("upstream", "github", "origin")
"""The order in which `gh` picks the repository that a bare number means."""

_URL = re.compile(
    rf"(?:(?:https?|ssh|git)://(?:[^/]*@)?({HOST})(?::[0-9]+)?/|(?:[^/@]*@)?({HOST}):/?)({REPOSITORY})"
)
_ELSEWHERE = dict.fromkeys(("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_CONFIG"))
"""The daemon may have been started from inside another repository's hook."""


@dataclass(frozen=True)
class Remote:
    name: str
    host: str
    repository: str


def place(reference: Reference, folder: str) -> Subject:
    """A branch becomes the commit that was last pushed to it. Raises `Unreadable`."""
    own = remotes(folder)
    if not own:
        raise Unreadable(f"{folder} has no git remote on a server; add one with `git remote add`")
    checkout = _checkout(reference, folder)
    known = remotes(checkout) if reference.checkout else own
    kind, name = reference.kind, reference.name
    if kind == "branch":
        kind, (remote, name) = "commit", _pushed(reference, checkout, known)
    else:
        remote = _meant(reference, known or own)
    host = reference.host or remote.host
    if host not in {each.host for each in own}:
        raise Unreadable(f"{host} is not the host of any git remote of {folder}; add one that is there")
    repository = (reference.repository or remote.repository).lower()
    return Subject(forge_of(host, folder, reference.forge), host, repository, kind, name)


def with_branch(reference: Reference, folder: str) -> Reference:
    """Names the branch that is checked out now, which the agent may leave while its CI runs."""
    if reference.name:
        return reference
    return replace(reference, name=_git(_checkout(reference, folder), "branch", "--show-current"))


def remotes(folder: str) -> list[Remote]:
    """The likeliest first."""
    found = {}
    for name, url in re.findall(r"(?m)^(\S+)\t(\S+) \(fetch\)", _git(folder, "remote", "-v")):
        if parts := _URL.fullmatch(url.rstrip("/").removesuffix(".git")):
            found[name] = Remote(name, usual_host(parts[1] or parts[2]), parts[3])
    defaults = _git(folder, "config", "--get-regexp", r"^remote\..*-resolved$") if len(found) > 1 else ""
    order = [*re.findall(r"(?m)^remote\.(\S+)\.\w+-resolved base$", defaults), *PREFERRED, *found]
    return sorted(found.values(), key=lambda each: order.index(each.name))


def _checkout(reference: Reference, folder: str) -> str:
    return os.path.join(folder, os.path.expanduser(printable(reference.checkout or "")))


def _meant(reference: Reference, known: list[Remote]) -> Remote:
    """A project may have a mirror on the other kind of server."""
    wanted = (reference.repository or "").lower()
    other = {"github": "gitlab", "gitlab": "github"}.get(reference.forge or "")
    fitting = [each for each in known if not (other and other in each.host)] or known
    return next((each for each in fitting if each.repository.lower() == wanted), fitting[0])


def _pushed(reference: Reference, checkout: str, known: list[Remote]) -> tuple[Remote, str]:
    branch = reference.name
    tracked = reference.remote or _git(checkout, "config", "--get", f"branch.{branch}.remote") or "origin"
    for remote in (each for each in known if each.name == tracked):
        commit = _git(checkout, "rev-parse", "--verify", "--quiet", f"refs/remotes/{remote.name}/{branch}")
        if re.fullmatch(r"[0-9a-f]{40,64}", commit):
            return remote, commit
    raise Unreadable("git knows of no such pushed branch; push it, or name its pull request")


def forge_of(host: str, folder: str, said: Forge | None = None) -> Forge:
    if "github" in host or host.endswith(".ghe.com"):
        return "github"
    if "gitlab" in host:
        return "gitlab"
    if said:
        return said
    if os.path.exists(os.path.join(folder, ".gitlab-ci.yml")):
        return "gitlab"
    if os.path.isdir(os.path.join(folder, ".github", "workflows")):
        return "github"
    raise Unreadable(f"nothing shows {host} to be GitHub or GitLab; name the pull request by its address")


def _git(folder: str, *arguments: str) -> str:
    """None of these commands starts a hook, a filter or a connection."""
    done = programs.run(["git", "-C", folder, *arguments], _ELSEWHERE, GIT_SECONDS)
    if done.status == programs.NOT_STARTED:
        raise Unreadable("`git` is not on the daemon's PATH; install it, then run `oathkeeper stop`")
    return done.stdout.strip() if done.status == 0 else ""
