"""The events that hooks and bridges have saved: each is read once, in order, and then answered."""

import logging
import os
import re
import threading
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from pydantic import ValidationError

from oathkeeper.config import explain
from oathkeeper.keeper.loop import Loop
from oathkeeper.model.errors import BadEvent, NewerFormat, StoreUnavailable
from oathkeeper.model.events import TurnEnded
from oathkeeper.model.records import Key
from oathkeeper.model.text import parse_json
from oathkeeper.runtimes.base import Answer, RawEvent, Response, Runtime
from oathkeeper.system import channel
from oathkeeper.system.files import is_about_one_file, private_folder, remove_abandoned

log = logging.getLogger(__name__)

HOOK_WAIT_SECONDS = 5
MAX_SET_ASIDE = 20

_EVENT_NAME = re.compile(r"\d{20}-\w+")


@dataclass
class _Read:
    """What is needed to answer a hook. Its event may be read, for another's sake, before it asks."""

    runtime: Runtime
    raw: RawEvent
    notices: list[str] = field(default_factory=list)
    continues: Key | None = None
    expires: float = field(default_factory=lambda: time.monotonic() + HOOK_WAIT_SECONDS)


class Inbox:
    def __init__(self, keeper: Loop) -> None:
        self._keeper = keeper
        self._folder = private_folder(keeper.home.state_dir / channel.INBOX)
        self._lock = threading.Lock()
        self._unanswered: dict[str, _Read] = {}

    def drain(self, up_to: str | None = None) -> None:
        """Raises `StoreUnavailable`, leaving that event and all later ones where they are."""
        for name in self._names():
            if up_to and name > up_to:
                break
            if _EVENT_NAME.fullmatch(name):
                with self._lock:
                    self._handle(name)

    def answer(self, name: str) -> Response:
        self.drain(up_to=name)
        read = self._unanswered.pop(name, None)
        if read is None:
            return Response()
        offer = self._keeper.courier(read.continues).hand_to_hook() if read.continues else None
        answer = Answer(prompt=offer[0] if offer else None, notice="\n".join(read.notices) or None)
        response = read.runtime.listener.respond(read.raw, answer)
        return replace(response, on_handover=offer[1]) if offer else response

    def tidy(self) -> None:
        """Forgets the hooks that never asked, and removes what killed ones left half written."""
        for name, read in list(self._unanswered.items()):
            if read.expires < time.monotonic():
                self._unanswered.pop(name, None)
        remove_abandoned(self._folder / name for name in self._names() if name.startswith("."))

    def _names(self) -> list[str]:
        try:
            return sorted(os.listdir(self._folder))
        except FileNotFoundError:
            return []

    def _handle(self, name: str) -> None:
        path, problems = self._folder / name, self._keeper.problems
        try:
            try:
                content = path.read_bytes()
            except FileNotFoundError:
                return  # Another thread was first.
            except OSError as error:
                if not is_about_one_file(error):
                    raise
                kept = self._set_aside(name)
                problems.report("turn", f"A turn could not be read ({error.strerror}); it is kept as {kept}.")
                return
            try:
                self._read(name, content)
            except StoreUnavailable:
                raise
            except BadEvent as error:
                problems.report("event", f"An event was refused: {error}.")
            except NewerFormat as error:
                problems.report("format", f"{error} Its event is kept as {self._set_aside(name)}.")
            except Exception as error:
                log.exception("event %s could not be handled", name)
                kept = self._set_aside(name)
                problems.report("turn", f"A turn could not be handled ({error!r}); it is kept as {kept}.")
            else:
                problems.clear("store")
            path.unlink(missing_ok=True)
        except OSError as error:
            raise StoreUnavailable(f"The inbox cannot be used: {error}.") from error

    def _read(self, name: str, content: bytes) -> None:
        runtime, raw = self._parse(name, content)
        try:
            events = runtime.listener.read(raw)
        except ValidationError as error:
            raise BadEvent(f"in a {runtime.name} event, {explain(error)}") from None
        read = _Read(runtime, raw)
        for event in events:
            read.notices += self._keeper.take(event)
            if isinstance(event, TurnEnded) and event.can_continue:
                read.continues = event.key
        if (datetime.now(UTC) - raw.at).total_seconds() < HOOK_WAIT_SECONDS:
            self._unanswered[name] = read

    def _parse(self, name: str, content: bytes) -> tuple[Runtime, RawEvent]:
        header, _, body = content.partition(b"\n")
        runtime, *pairs = header.decode(errors="replace").split("\0")
        if runtime not in self._keeper.runtimes:
            raise BadEvent(
                f"{runtime[:40]!r} is not one of the runtimes ({', '.join(self._keeper.runtimes)})"
            )
        if len(body) > channel.MAX_EVENT_BYTES:
            raise BadEvent(f"a {runtime} event was over 16 MiB")
        at = datetime.fromtimestamp(int(name[:20]) / 1e9, UTC)
        try:
            payload = parse_json(body)
        except ValueError as error:
            raise BadEvent(f"a {runtime} event was not JSON ({error})") from None
        if not isinstance(payload, dict):
            raise BadEvent(f"a {runtime} event was not a JSON object")
        variables = {key: value for key, _, value in (pair.partition("=") for pair in pairs)}
        return self._keeper.runtimes[runtime], RawEvent(name, at, payload, variables)

    def _set_aside(self, name: str) -> os.PathLike[str]:
        """Moving the file back into the inbox has it read again."""
        folder = private_folder(self._keeper.home.state_dir / "unread")
        for old in sorted(folder.iterdir())[: 1 - MAX_SET_ASIDE]:
            old.unlink()
        return (self._folder / name).rename(folder / name)
