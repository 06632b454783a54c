"""What policy is told about the world, and what it asks of it in return."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from oathkeeper.config import Settings
from oathkeeper.model.records import Entry, Oath
from oathkeeper.model.text import one_line


@dataclass(frozen=True)
class Doubt:
    """A later message that may have kept an oath, for a language model to look at."""

    oath: Oath
    message: str


@dataclass
class Moment:
    now: datetime
    settings: Settings
    paused: bool = False
    busy_lapse: timedelta = timedelta(minutes=10)
    """How long a busy mark holds without a sign of life."""

    notices: list[str] = field(default_factory=list)
    """Lines for the person, where the runtime can show them outside the chat."""
    alerts: list[str] = field(default_factory=list)
    """Lines that must reach the person even if they are looking elsewhere."""
    rejected: list[Entry] = field(default_factory=list)
    to_judge: list[Oath] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    def alert(self, oath: Oath, what: str) -> None:
        self.alerts.append(f"{what}: “{one_line(oath.promise.text, 120)}” (oathkeeper why {oath.id})")
