"""How CI is named: by an address, or by a number or branch that only the project's remotes can place."""

import re
from dataclasses import asdict, dataclass
from typing import Literal

from pydantic import TypeAdapter

from oathkeeper.model.records import Target
from oathkeeper.model.text import one_line

Forge = Literal["github", "gitlab"]
Kind = Literal["pull", "run", "commit", "branch"]

SEGMENT = r"(?!\.\.?(?![\w.-]))[A-Za-z0-9_.][A-Za-z0-9_.-]{0,99}"
"""One part of a repository's path. It can pass neither for an option nor for a step upwards."""
REPOSITORY = rf"{SEGMENT}(?:/{SEGMENT}){{1,9}}?"
HOST = r"[A-Za-z0-9][A-Za-z0-9.-]{0,252}"

_PAGES: dict[str, tuple[Forge, Kind]] = {
    "pull": ("github", "pull"),
    "actions/runs": ("github", "run"),
    "commit": ("github", "commit"),
    "-/merge_requests": ("gitlab", "pull"),
    "-/pipelines": ("gitlab", "run"),
    "-/commit": ("gitlab", "commit"),
}
_ADDRESS = re.compile(
    rf"https?://({HOST})(?::[0-9]+)?/({REPOSITORY})/({'|'.join(_PAGES)})/"
    r"((?<=commit/)[0-9a-f]{40}|(?<!commit/)[1-9][0-9]{0,17})(?![0-9A-Za-z])"
)
_NOUNS = {("gitlab", "pull"): "merge request", ("gitlab", "run"): "pipeline"}


@dataclass(frozen=True)
class Reference:
    """What is None is for the project's remotes to say."""

    kind: Kind
    name: str
    """A number, a full hash or a branch. An empty one is the branch that is checked out."""
    forge: Forge | None = None
    host: str | None = None
    repository: str | None = None
    remote: str | None = None
    """Where a branch was pushed."""
    checkout: str | None = None
    """Where the agent's command went with `cd`."""

    @property
    def label(self) -> str:
        usual = "pull request" if self.kind == "pull" else self.kind
        noun = _NOUNS.get((self.forge or "", self.kind), usual)
        name = self.name[:7] if self.kind == "commit" else one_line(self.name, 60)
        thing = f"{noun} {name}" if name else "the pushed branch"
        return f"{thing} of {one_line(self.repository, 60)}" if self.repository else thing


@dataclass(frozen=True)
class Wait:
    """The details of a target."""

    reference: Reference
    folder: str
    for_merge: bool = False

    @classmethod
    def of(cls, target: Target) -> "Wait":
        return TypeAdapter(cls).validate_python(target.details)

    @property
    def target(self) -> Target:
        return Target(watcher="ci", details=asdict(self))


@dataclass(frozen=True)
class Subject:
    """A reference that has been placed. However it was named, one subject is polled once."""

    forge: Forge
    host: str
    repository: str
    kind: Kind
    name: str


def addresses(text: str) -> list[Reference]:
    found = []
    for host, repository, page, name in _ADDRESS.findall(text):
        forge, kind = _PAGES[page]
        found.append(Reference(kind, name, forge, usual_host(host), repository))
    return found


def usual_host(host: str) -> str:
    """`github.com-work` is how people with two accounts name it to ssh."""
    public = re.fullmatch(r"(?:www\.|(?:alt)?ssh\.)?(git(?:hub|lab)\.com)(?:-[\w-]+)?", host.lower())
    return public[1] if public else host.lower()
