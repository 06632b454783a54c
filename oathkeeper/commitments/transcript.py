"""A conversation as the readers hand it over. None of this is stored."""

from dataclasses import dataclass, field
from datetime import datetime, time, tzinfo

from oathkeeper.commitments import names
from oathkeeper.commitments.records import Certainty, Owner
from oathkeeper.model.errors import OathkeeperError


class BadTranscript(OathkeeperError):
    """A file or payload cannot be imported. Whoever knows its name puts that in front."""

    def __init__(self, cause: str, line: int | None = None, file: str | None = None) -> None:
        place = ", ".join(filter(None, (file, f"line {line}" if line else None)))
        super().__init__(f"{place}: {cause}" if place else cause)
        self.cause, self.line, self.file = cause, line, file

    def within(self, file: str) -> "BadTranscript":
        return type(self)(self.cause, self.line, f"{file}/{self.file}" if self.file else file)


@dataclass(frozen=True, slots=True)
class Speaker:
    label: str = ""
    """What the file calls them: a name, a placeholder or nothing."""
    name: str | None = None
    """Set only if the label names a person."""
    id: str | None = None
    role: Owner = Owner.UNKNOWN
    aliases: tuple[str, ...] = ()
    zone: tzinfo | None = None

    @classmethod
    def called(cls, label: str) -> "Speaker":
        label = names.tidy(label)
        return cls(label, label if names.is_name(label) else None)

    @property
    def is_user(self) -> bool:
        return self.role is Owner.USER


@dataclass(slots=True)
class Line:
    speaker: Speaker
    text: str
    start: float | None = None
    """Seconds from the start of the conversation."""
    end: float | None = None
    number: int | None = None
    """Its line in the file."""
    member: str | None = None
    id: str | None = None
    borrowed: bool = False
    """Here only as what others answer: a bot's message, or the start of a thread."""
    parts: list[tuple[int, "Line"]] = field(default_factory=list)
    """The lines that were joined onto it, each with the place in `text` where it begins."""
    to: str | None = None
    """The id or the name of the person whom a chat message was sent to, or begins by mentioning."""

    def __post_init__(self) -> None:
        self.text = with_plain_spaces(self.text)


@dataclass(frozen=True, slots=True)
class ActionItem:
    """A commitment that the recorder has already found."""

    description: str
    owner: Owner
    cited_ids: list[str]
    created_at: datetime | None
    due_at: datetime | None
    due_certainty: Certainty | None
    context: str | None


@dataclass(slots=True)
class Transcript:
    format: str
    lines: list[Line]
    id: str | None = None
    """None if the format has no ids: the conversation is then known by its words."""
    title: str | None = None
    started_at: datetime | None = None
    """Naive if the file gives no offset."""
    exact: bool = False
    """`started_at` is a recorded time and not a heading, so nothing overrides it."""
    title_date: datetime | None = None
    """A date in its title, which need not be the day on which it took place."""
    unclear_date: str | None = None
    """A date in its heading that can be read in two ways."""
    time_of_day: time | None = None
    """When its first line was said, if it shows the clock but not the date."""
    encoding_guessed: bool = False
    is_chat: bool = False
    """It was typed, so an answer may come long after its question."""
    roster: list[Speaker] = field(default_factory=list)
    """Who was there, whether or not they spoke."""
    addressed: list[Speaker] = field(default_factory=list)
    """Who is mentioned in a chat, or is in a direct one."""
    items: list[ActionItem] | None = None
    """None if commitments are to be detected."""
    marks_user: bool = False
    """The format itself says which lines are the user's."""


def with_plain_spaces(text: str) -> str:
    return text.replace("\xa0", " ").replace("\u202f", " ")
