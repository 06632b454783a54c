"""The stored format of people's commitments.

A read counts every commitment but quotes only a few. So commitments are small and share sixteen `Shelf`
documents, while the words behind them lie in one `Source` for each conversation. The parts of
both are plain dictionaries: a read loads thousands, and models would take three times as long.
"""

from enum import StrEnum
from typing import ClassVar, Literal, NotRequired

from pydantic import AwareDatetime, Field, TypeAdapter
from typing_extensions import TypedDict

from oathkeeper.model.records import Document, digest

Basis = Literal["speaker", "speakers", "conversation", "unattributed"]
Certainty = Literal["confirmed", "tentative"]


class Owner(StrEnum):
    USER = "user"
    OTHER = "other"
    UNKNOWN = "unknown"


class Commitment(TypedDict):
    id: str
    conversation_id: str
    owner: Owner
    description: str
    created_at: AwareDatetime
    """When the words were said."""
    due_at: NotRequired[AwareDatetime | None]
    done_at: NotRequired[AwareDatetime]
    names: NotRequired[list[str]]
    """Of its evidence's people, so that a read for one person need not open every conversation."""


def is_open(commitment: Commitment) -> bool:
    """The one test of whether a commitment still counts."""
    return "done_at" not in commitment


class Shelf(Document):
    kind: ClassVar[str] = "commitments"
    every_name: ClassVar[frozenset[str]] = frozenset("0123456789abcdef")

    digit: str
    commitments: list[Commitment] = Field(default_factory=list)

    @classmethod
    def of(cls, conversation_id: str) -> "Shelf":
        """A blank of the shelf that holds all of this conversation's commitments."""
        return cls(digit=digest(conversation_id, length=1))

    @property
    def name(self) -> str:
        return self.digit

    @property
    def is_disposable(self) -> bool:
        return not self.commitments


class Person(TypedDict):
    name: str
    id: NotRequired[str]


class Quote(TypedDict):
    """A cited line."""

    speaker: str
    text: str
    seconds: NotRequired[float]
    """From the start of the conversation."""
    line: NotRequired[int]
    member: NotRequired[str]
    """The file within an export."""


class Evidence(TypedDict):
    quotes: list[Quote]
    people: list[Person]
    """Whom the user owes it to, or who owes it to the user."""
    basis: Basis
    context: NotRequired[str]
    due_certainty: NotRequired[Certainty]


_EVIDENCE = TypeAdapter(Evidence)


class Source(Document):
    """What is kept of one imported conversation."""

    kind: ClassVar[str] = "commitment-sources"

    id: str
    format: str
    title: str
    started_at: AwareDatetime
    start_assumed: bool | None = None
    """None in the first release's documents."""
    file: str | None = None
    """None if it came by webhook."""
    line_count: int = 0
    fingerprint: str = ""
    """Of its first `line_count` lines, so that a log is still known after it has grown."""
    evidence: dict[str, str] = Field(default_factory=dict)
    """Each commitment's `Evidence` as JSON text, by its id, so that a read parses only what it checks."""

    def evidence_for(self, commitment_id: str) -> Evidence | None:
        packed = self.evidence.get(commitment_id)
        return _EVIDENCE.validate_json(packed) if packed else None

    def keep(self, commitment_id: str, evidence: Evidence) -> None:
        self.evidence[commitment_id] = _EVIDENCE.dump_json(evidence).decode()

    @staticmethod
    def name_of(conversation_id: str) -> str:
        return digest(conversation_id, length=32)

    @property
    def name(self) -> str:
        return self.name_of(self.id)

    @property
    def is_disposable(self) -> bool:
        return not self.evidence
