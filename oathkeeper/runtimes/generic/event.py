"""The event that any program can send."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    Json,
    ValidationError,
    model_validator,
)

from oathkeeper.config import ZoneName
from oathkeeper.model.events import OUTPUT_CHARACTERS, Event, Failure, Reset, ToolCall, TurnEnded, TurnStarted
from oathkeeper.model.records import Backing, Key, Watch
from oathkeeper.model.text import clip
from oathkeeper.watch import ci, file, process
from oathkeeper.watch.output import output_target

DISPENSABLE = {"backing", "tool_calls", "user_text", "user_name", "automatic", "tz", "cwd", "watch"}

Id = Annotated[str, Field(min_length=1, max_length=1000)]


def _plausible(time: datetime) -> datetime:
    if not 1970 <= time.year < 3000:
        raise ValueError("should be a time between the years 1970 and 3000")
    return time


Pid = Annotated[int, Field(gt=0, lt=2**31)]
FileName = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
Time = Annotated[AwareDatetime, AfterValidator(_plausible)]


class _Input(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


class GenericBacking(_Input):
    id: Id
    description: str | None = None
    fires_at: Time | None = None
    recurring: bool = False
    pid: Pid | None = None
    file: FileName | None = None

    def as_backing(self, folder: str | None, *, is_here: bool) -> Backing:
        targets = [process.named(self.pid).target] if self.pid and is_here else []
        targets += [output_target(Path(folder or "", self.file))] if self.file and is_here else []
        return Backing(
            id=self.id,
            description=clip(self.description or "", 300),
            fires_at=self.fires_at,
            recurring=self.recurring,
            targets=[each for each in targets if each],
            is_seen_alive=bool(self.pid and targets and targets[0]),
        )


class GenericWatch(_Input):
    pid: Pid | None = None
    file: FileName | None = None
    contains: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    ci: Annotated[str, Field(min_length=1, max_length=1000)] | None = None

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.pid or self.file or self.ci) or (self.contains and not self.file):
            raise ValueError('should have "pid", "ci" or "file", and "contains" only with "file"')
        return self

    def as_watches(self, folder: str | None) -> list[Watch]:
        return [
            *([process.named(self.pid)] if self.pid else []),
            *([file.named(self.file, self.contains, folder)] if self.file else []),
            *([ci.named(self.ci, folder)] if self.ci else []),
        ]


class GenericError(_Input):
    kind: Literal["usage_limit", "other"]
    resets_at: Time | None = None


class GenericToolCall(_Input):
    name: str
    arguments: dict[str, Any] | Json[dict[str, Any]] = {}
    """OpenAI's API gives them as a string of JSON."""
    succeeded: bool = True
    output: str = ""


class GenericEvent(_Input):
    event: Literal["turn_start", "turn_end", "reset"]
    conversation_id: Id
    agent_id: Annotated[str, Field(max_length=1000)] | None = None
    turn_id: Annotated[str, Field(max_length=1000)] | None = None
    text: str | None = None
    user_text: str | None = None
    user_name: str | None = None
    automatic: bool | None = None
    interrupted: bool | None = None
    wake_id: Annotated[str, Field(max_length=1000)] | None = None
    backing: list[GenericBacking] | None = None
    tool_calls: list[GenericToolCall] | None = None
    watch: Annotated[list[GenericWatch], Field(max_length=20)] | None = None
    error: GenericError | None = None
    tz: ZoneName | None = None
    cwd: FileName | None = None

    @classmethod
    def salvaged(cls, payload: dict[str, Any], error: ValidationError) -> Self:
        """Without the parts that are at fault: a promise is worth more than its trimmings."""
        odd = {each["loc"][0] for each in error.errors() if each["loc"]} & DISPENSABLE
        return cls.model_validate(payload | dict.fromkeys(map(str, odd)))

    @model_validator(mode="after")
    def _turn_end_has_text(self) -> Self:
        if self.event == "turn_end" and self.text is None and not self.error:
            raise ValueError('"text" is required for a turn_end')
        return self

    def to_event(
        self,
        stamp: str,
        at: datetime,
        *,
        runtime: str = "generic",
        waiting: bool = True,
        is_here: bool = True,
    ) -> Event:
        """`waiting` says that the sender will read the answer, and so can take a `continue`.

        `is_here` says that its processes and files are this machine's, and not another's or long gone.
        """
        key = Key(runtime, self.agent_id or "", self.conversation_id)
        if self.event == "reset":
            return Reset(key=key, at=at, id=stamp, timezone=self.tz, folder=self.cwd)
        if self.event == "turn_start":
            asked = self.user_text or ""
            return TurnStarted(
                key=key,
                at=at,
                id=stamp,
                turn_id=self.turn_id,
                user_text=asked,
                wake_id=self.wake_id,
                timezone=self.tz,
                folder=self.cwd,
            )
        return TurnEnded(
            key=key,
            at=at,
            id=stamp,
            text=self.text or "",
            turn_id=self.turn_id,
            user_text=self.user_text or "",
            user_name=self.user_name,
            automatic=bool(self.automatic),
            timezone=self.tz,
            folder=self.cwd,
            lists_work=self.backing is not None,
            is_here=is_here,
            watches=[watch for each in self.watch or () for watch in each.as_watches(self.cwd)],
            interrupted=bool(self.interrupted),
            failure=Failure(self.error.kind == "usage_limit", self.error.resets_at) if self.error else None,
            wake_id=self.wake_id,
            backing=[each.as_backing(self.cwd, is_here=is_here) for each in self.backing or ()],
            tool_calls=[
                ToolCall(each.name, each.arguments, each.succeeded, output=each.output[-OUTPUT_CHARACTERS:])
                for each in self.tool_calls or ()
            ],
            can_continue=waiting and not (self.interrupted or self.error),
        )
