"""What a runtime's adapter does for the daemon, and what the daemon gives it."""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from oathkeeper.config import Settings
from oathkeeper.deliver.bridges import Bridges
from oathkeeper.model.errors import BadEvent
from oathkeeper.model.events import Event, Outcome, Undeliverable
from oathkeeper.model.records import Conversation, Key, Route, Wake
from oathkeeper.state import Store
from oathkeeper.system.home import Home
from oathkeeper.system.problems import Problems
from oathkeeper.system.setup import Check, Plan

if TYPE_CHECKING:
    from oathkeeper.detect.llm import Classifier

SaveSettings = Callable[[Mapping[tuple[str, ...], object]], object]


@dataclass(frozen=True)
class Host:
    home: Home
    settings: Callable[[], Settings]
    """The settings as they are now. Ask each time: they change while the daemon runs."""
    save_settings: SaveSettings
    """Checks and writes changes to the settings file, each under its path of keys. For installers."""
    store: Store
    problems: Problems
    bridges: Bridges
    submit: Callable[[Event], None]
    """Hands over an event that did not come through the hook. It is stored when this returns."""
    reached: Callable[[str], None]
    """Says that the named runtime answered, which gives oaths that failed for want of it a second chance."""
    tools: Callable[[], list[dict[str, Any]]]
    """The name, description and parameters of each tool that a bridge can offer its agent."""
    leads: Callable[[str, float], bool]
    """Whether this daemon, of those that share the store, has the named role for that many seconds."""
    stopping: threading.Event


@dataclass(frozen=True)
class RawEvent:
    """A hook's or a bridge's input, with its stamp."""

    id: str
    at: datetime
    payload: dict[str, Any]
    variables: Mapping[str, str] = field(default_factory=dict)
    """Those of `SESSION_VARIABLES` that the hook saw."""


@dataclass(frozen=True)
class Answer:
    """What oathkeeper has to say to a hook that is still waiting."""

    prompt: str | None = None
    """A wake to continue with, if the event was a turn end that `can_continue`."""
    notice: str | None = None
    """A line for the person, to show outside the chat."""


@dataclass(frozen=True)
class Response:
    """What the hook prints, and how it exits."""

    stdout: str = "{}"
    stderr: str = ""
    status: int = 0
    on_handover: Callable[[bool], None] | None = None
    """Called with whether the hook acknowledged that it had printed this."""


class Presence(Enum):
    IDLE = auto()
    """Wake it now. Also the answer when the runtime cannot be asked: the wake will find out."""
    BUSY = auto()
    CLOSED = auto()
    """No program has it open. It is woken only with `whenClosed: "resume"`."""
    PASSIVE = auto()
    """There is no way to wake it while it is idle; it takes a wake at its next turn end."""


@dataclass(frozen=True)
class Delivery:
    """One try at one wake."""

    conversation: Conversation
    wake: Wake
    """Its `id` is the same on every try; its `route` is the one to follow."""
    prompt: str
    closed: bool
    """The conversation is closed, and the person has allowed it to be run headless."""
    timeout: float
    """Seconds for the wake to be accepted. An accepted wake is never cut off."""
    heard: Callable[[], None]
    """Call when the wake is accepted, and at each sign of life while staying attached to its turn."""


class Runtime:
    """An adapter overrides what its runtime has. The daemon calls it from several threads."""

    name: ClassVar[str]
    is_local: ClassVar[bool] = True
    """Its conversations can be woken only from the machine where they run."""
    reports_busy: ClassVar[bool] = False
    """`presence` asks the runtime itself, so a turn that began and never ended holds up no wake."""

    def __init__(self, host: Host) -> None:
        self.host = host

    # Hearing from it

    def read(self, raw: RawEvent) -> list[Event]:
        """What the input means; often one event, or none. Raises `BadEvent` or a `ValidationError`."""
        raise BadEvent(f"{self.name} has no hook")

    def respond(self, raw: RawEvent, answer: Answer) -> Response:
        """The answer in the runtime's own form."""
        return Response()

    def watch(self) -> None:
        """Polls, on a thread of its own, until `host.stopping` is set."""

    # Waking it

    def can_wake(self) -> bool:
        """False if a runtime that is not local lacks its address here. Another daemon may have it."""
        return True

    def presence(self, conversation: Conversation, route: Route) -> Presence:
        return Presence.PASSIVE

    def wants_marker(self, route: Route) -> bool:
        """False where other people read the chat and the runtime itself says which reply answers a wake."""
        return True

    def wake(self, delivery: Delivery) -> Outcome:
        """Sends the wake. May return at its acceptance, or stay attached and return its reply.

        The daemon may stop while attached, so the reply should also be able to arrive as an event.
        Policy counts it once.
        """
        return Undeliverable(f"{self.name} cannot be woken")

    def receipt(self, delivery: Delivery) -> Outcome | None:
        """What became of an unconfirmed try. None if there is no trace of it, and it may be sent again."""
        return None

    def tell(self, key: Key, line: str) -> None:
        """Shows the person a line outside the chat, where the runtime has a place for one."""

    # Offering things

    def classifier(self, settings: Settings) -> "Classifier | None":
        """A language model that this runtime can lend to detection. Makes no call."""
        return None

    def caller(self, metadata: Mapping[str, Any]) -> Key | None:
        """In an MCP server that this runtime started: the conversation that made a call, if known."""
        return None

    def transcript_paths(self) -> list[Path]:
        """Where this user's transcripts are, for `audit`."""
        return []

    def replay(self, path: Path, unreadable: Callable[[], None]) -> Iterator[Event] | None:
        """The events in a transcript, streamed; or None if the file is not one of this runtime's."""
        return None

    # Setting it up

    def is_present(self) -> bool:
        """Whether its program is on this machine."""
        return False

    def install(self) -> Plan:
        """What would connect it. Making the plan changes nothing, and a connected runtime needs nothing."""
        return Plan()

    def uninstall(self) -> Plan:
        return Plan()

    def check(self) -> list[Check]:
        """Tests each link between it and oathkeeper. Empty if it is not connected."""
        return []
