"""Recognises a file by what it holds, and hands it to its reader."""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from oathkeeper.commitments.readers import archives, captions, headed, logs, omi, slack, stamped, whisperx
from oathkeeper.commitments.readers.files import MAX_BYTES, check_size, is_unicode, text_of
from oathkeeper.commitments.readers.sections import speech_only
from oathkeeper.commitments.readers.shapes import json_values
from oathkeeper.commitments.readers.stamps import Conventions
from oathkeeper.commitments.transcript import BadTranscript, Transcript, with_plain_spaces

_FORMATS = (
    "an export of Zoom, Teams, Meet, Otter, WhatsApp, Slack, Omi or WhisperX, SRT, or `Name: text` lines"
)


def is_slack_export(folder: Path) -> bool:
    has_users = any((folder / name).is_file() for name in slack.USER_FILES)
    return has_users and any(slack.DAY_FILE.fullmatch(each.name) for each in folder.glob("*/*.json"))


def read_path(path: Path, conventions: Conventions) -> list[Transcript]:
    """Every conversation of a file, or of an unpacked Slack export. Raises `BadTranscript`."""
    try:
        if path.is_dir():
            files = [each for pattern in ("*.json", "*/*.json") for each in path.glob(pattern)]
            check_size(sum(each.stat().st_size for each in files), "holds")
            return _workspace(path, [each.relative_to(path).as_posix() for each in files]).read_all()
        with path.open("rb") as file:
            head = file.read(4)
            if head in (b"PK\x03\x04", b"PK\x05\x06"):
                inside = archives.read(path)
                return read_text(inside, path, conventions) if isinstance(inside, str) else inside
            check_size(path.stat().st_size)
            # A pipe has no size until it has been read.
            content = head + file.read(-1 if path.is_file() else MAX_BYTES)
        check_size(len(content), "is at least")
        transcripts, guessed = read_text(text_of(content), path, conventions), not is_unicode(content)
        return [replace(each, encoding_guessed=guessed) for each in transcripts]
    except OSError as error:
        raise BadTranscript(f"cannot be read: {error.strerror or 'it is damaged'}.") from None


def read_text(text: str, path: Path, conventions: Conventions) -> list[Transcript]:
    if not text.strip():
        raise BadTranscript("is empty.")
    if (values := json_values(text)) is not None:
        return _read_json(values, path)
    rows = [row.strip() for row in with_plain_spaces(text).split("\n")]
    transcript = _read_rows(rows, conventions)
    if not transcript.lines:
        first = next(number for number, row in enumerate(rows, 1) if row)
        raise BadTranscript(f"nobody is found speaking; a transcript is {_FORMATS}.", first)
    return [transcript]


def _read_rows(raw: list[str], conventions: Conventions) -> Transcript:
    if captions.recognises(raw):
        return captions.read(raw)
    chat = stamped.read(raw, conventions)
    if chat and chat.is_chat:
        return chat
    rows = speech_only(raw)
    headings = headed.timed_headings(rows)
    named = sum(bool(each.speaker.label) for each in headings.values())
    if chat and len(chat.lines) >= named:
        return chat
    stamped.refuse_unknown_stamps(rows)
    log = logs.read(rows, conventions)
    prefixed = sum(1 + len(line.parts) for line in log.lines if line.speaker.label)
    # A time on a row of its own is Meet's if `Name: text` follows, and otherwise Otter's.
    if named * 2 > prefixed or len(headings) > 3 * prefixed:
        return headed.read(rows, headings, conventions)
    bare = headed.bare_headings(rows)
    return headed.read(rows, bare, conventions) if len(bare) > prefixed else log


def _read_json(values: list[Any], path: Path) -> list[Transcript]:
    entries = [each for value in values for each in (value if isinstance(value, list) else [value])]
    if not entries:
        return []
    first = entries[0] if isinstance(entries[0], dict) else {}
    if omi.recognises(first):
        many = len(entries) > 1
        return [omi.read(each, f"[{index}]" if many else "") for index, each in enumerate(entries)]
    if "segments" in first:
        return [whisperx.read(each) for each in entries]
    if "ts" in first:
        day = path.absolute()
        top = day.parent.parent
        lists = [name for name in (*slack.USER_FILES, *slack.CHANNEL_FILES) if (top / name).is_file()]
        return _workspace(top, lists).read_day(PurePosixPath(day.parent.name, day.name), entries)
    if "text" in first:
        wrapped = {"segments": entries}
        return [omi.read(wrapped) if omi.recognises(wrapped) else whisperx.read(wrapped)]
    raise BadTranscript("this JSON is not from Omi, WhisperX or Slack.", 1)


def _workspace(top: Path, files: list[str]) -> slack.Workspace:
    def load(file: str) -> bytes:
        check_size((top / file).stat().st_size)
        return (top / file).read_bytes()

    return slack.Workspace(files, load)
