"""Slack exports. A conversation is one thread, or one day of a channel outside its threads."""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field

from oathkeeper.commitments.readers.files import text_of
from oathkeeper.commitments.readers.shapes import S, checked, json_values
from oathkeeper.commitments.records import Owner
from oathkeeper.commitments.transcript import BadTranscript, Line, Speaker, Transcript
from oathkeeper.model.records import digest
from oathkeeper.model.shapes import Shape
from oathkeeper.model.text import one_line

USER_FILES = ("org_users.json", "users.json")
CHANNEL_FILES = ("channels.json", "groups.json", "mpims.json", "dms.json")
DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.json")

_SPOKEN = ("", "file_share", "thread_broadcast", "me_message", "bot_message")
_MARKUP = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")
_OPENING_MENTION = re.compile(r"\s*<@(\w+)")
_BOT = Speaker("Bot", role=Owner.OTHER)


class _Profile(Shape):
    real_name: str = ""
    display_name: str = ""


class _User(Shape):
    id: str
    name: str = ""
    real_name: str = ""
    tz: str = ""
    is_bot: bool = False
    profile: _Profile = Field(default_factory=_Profile)


class _Channel(Shape):
    id: str
    name: str = ""
    members: list[str] = Field(default_factory=list)
    direct: bool = False


class _Message(Shape):
    ts: float = Field(gt=0, lt=7e9)
    thread_ts: float | None = Field(default=None, gt=0, lt=7e9)
    text: str = ""
    user: str = ""
    subtype: str = ""
    user_profile: _Profile = Field(default_factory=_Profile)


class Workspace:
    def __init__(self, files: Collection[str], load: Callable[[str], bytes]) -> None:
        """`files` are paths from the top of the export, and `load` reads one."""
        self._load = load
        self._days = sorted(
            each for each in files if each.count("/") == 1 and DAY_FILE.fullmatch(each.split("/")[1])
        )
        self._users = {
            user.id: _speaker(user)
            for file in USER_FILES
            if file in files
            for user in self._list(_User, file)
        }
        self._channels: dict[str, _Channel] = {}
        for file in (each for each in CHANNEL_FILES if each in files):
            for channel in self._list(_Channel, file):
                channel.direct = file in ("dms.json", "mpims.json")
                self._channels[channel.name or channel.id] = channel

    def read_all(self) -> list[Transcript]:
        folders: dict[str, list[tuple[PurePosixPath, _Message]]] = defaultdict(list)
        for file in self._days:
            path = PurePosixPath(file)
            folders[path.parent.name] += [(path, message) for message in self._list(_Message, file)]
        return [
            each for folder, messages in folders.items() for each in self._channel(folder, messages, True)
        ]

    def read_day(self, path: PurePosixPath, values: list[Any]) -> list[Transcript]:
        messages = [(path, checked(_Message, value, f"[{index}]")) for index, value in enumerate(values)]
        return list(self._channel(path.parent.name, messages, False))

    def _list(self, shape: type[S], file: str) -> list[S]:
        try:
            values = json_values(text_of(self._load(file)))
            if not values or not isinstance(values[0], list):
                raise BadTranscript("should hold a JSON array; export it again.", 1)
            return [checked(shape, value, f"[{index}]") for index, value in enumerate(values[0])]
        except BadTranscript as error:
            raise error.within(file) from None

    def _channel(
        self, folder: str, messages: list[tuple[PurePosixPath, _Message]], whole: bool
    ) -> Iterator[Transcript]:
        channel = self._channels.get(folder)
        parents: dict[float, Line] = {}
        groups: dict[float | str, list[Line]] = defaultdict(list)
        for path, message in sorted(messages, key=lambda each: each[1].ts):
            if message.subtype not in _SPOKEN:
                continue
            speaker = self._speaker_of(message)
            line = Line(
                speaker,
                message.text,
                message.ts,
                member=str(path) if whole else None,
                borrowed=speaker is _BOT,
                to=mention[1] if (mention := _OPENING_MENTION.match(message.text)) else None,
            )
            # A thread's first message stays with its day, where it was before anyone replied.
            if message.thread_ts in (None, message.ts):
                parents[message.ts] = line
                day = (
                    path.stem
                    if DAY_FILE.fullmatch(path.name)
                    else f"{datetime.fromtimestamp(message.ts, UTC):%F}"
                )
                groups[day].append(line)
            elif message.thread_ts is not None:
                groups[message.thread_ts].append(line)
        for key, lines in groups.items():
            if isinstance(key, float):
                # An opening that was not exported is still somebody's.
                opening = parents.get(key) or Line(Speaker(), "", key)
                lines.insert(0, replace(opening, borrowed=True))
            yield self._conversation(channel, folder, key, lines)

    def _conversation(
        self, channel: _Channel | None, folder: str, key: float | str, lines: list[Line]
    ) -> Transcript:
        direct = channel is not None and channel.direct
        members = [self._user(each) for each in channel.members] if channel and direct else []
        mentioned = [
            self._user(to) for line in lines for mark, to, _ in _MARKUP.findall(line.text) if mark == "@"
        ]
        zero = lines[0].start or 0
        place = "Direct message" if direct else f"#{folder}" if channel else "Slack"
        return Transcript(
            "slack",
            [self._readable(line, (line.start or 0) - zero) for line in lines],
            # Without the list of channels, a day is known by its first message.
            id=digest("slack", channel.id, key) if channel else digest("slack", key, zero),
            title=f"{place}, thread" if isinstance(key, float) else place,
            started_at=datetime.fromtimestamp(zero, UTC),
            exact=True,
            roster=members,
            addressed=members + mentioned,
        )

    def _readable(self, line: Line, offset: float) -> Line:
        return replace(
            line, text=html.unescape(_MARKUP.sub(self._unmark, line.text)), start=offset, end=offset
        )

    def _user(self, user_id: str) -> Speaker:
        return self._users.get(user_id) or _speaker(_User(id=user_id))

    def _speaker_of(self, message: _Message) -> Speaker:
        if not message.user or message.subtype == "bot_message":
            return _BOT
        if message.user not in self._users and message.user_profile.real_name:
            self._users[message.user] = _speaker(_User(id=message.user, profile=message.user_profile))
        return self._user(message.user)

    def _unmark(self, found: re.Match[str]) -> str:
        mark, target, label = found.groups()
        if mark == "@":
            return f"@{self._user(target).name or label or 'someone'}"
        return str(
            {"#": "#", "!": "" if label else "@"}.get(mark, "") + (label or target.removeprefix("mailto:"))
        )


def _speaker(user: _User) -> Speaker:
    if user.is_bot or user.id == "USLACKBOT":
        return _BOT
    aliases = (user.real_name, user.profile.real_name, user.profile.display_name, user.name)
    called = next(filter(None, aliases), None)
    user_id = one_line(user.id, 40)
    speaker = Speaker.called(called) if called else Speaker(user_id)
    with suppress(KeyError, ValueError, OSError):
        speaker = replace(speaker, zone=ZoneInfo(user.tz) if user.tz else None)
    return replace(speaker, id=user_id, aliases=(*filter(None, aliases), user_id))
