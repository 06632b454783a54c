"""The poller's place in a server's list of runs."""

from datetime import datetime
from typing import ClassVar

from pydantic import AwareDatetime

from oathkeeper.model.records import Document, digest
from oathkeeper.runtimes.base import Host
from oathkeeper.runtimes.letta.address import Address


class Cursor(Document):
    """How far the runs of one server, or of one of its agents, have been read."""

    kind: ClassVar[str] = "letta-cursors"

    feed: str
    began_at: AwareDatetime
    """A turn that ended before this is history, and makes no oath."""
    newest_at: AwareDatetime
    seen: dict[str, AwareDatetime] = {}  # noqa: RUF012
    """The runs that began just before `newest_at`."""
    unfinished: list[str] = []  # noqa: RUF012
    """Runs are listed by their start, so one that was still going has to be asked after."""

    @property
    def name(self) -> str:
        return self.feed


def open_cursors(host: Host, address: Address, now: datetime) -> dict[str | None, Cursor]:
    """By agent, or under None for all agents. A new one is saved at once, even if the server is down."""
    cursors = {}
    for agent_id in address.agent_ids or [None]:
        with host.edit_document(
            Cursor(feed=digest(address.url, agent_id), began_at=now, newest_at=now)
        ) as cursor:
            cursors[agent_id] = cursor
    return cursors
