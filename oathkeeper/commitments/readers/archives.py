"""ZIP files: Slack's export, WhatsApp's, and Word documents."""

import unicodedata
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from oathkeeper.commitments.readers import slack
from oathkeeper.commitments.readers.files import check_size, text_of
from oathkeeper.commitments.transcript import BadTranscript, Transcript

_WORD_TEXT = "word/document.xml"
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_SPACES = {f"{_WORD}p": "\n", f"{_WORD}br": "\n", f"{_WORD}tab": "\t"}


def read(path: Path) -> list[Transcript] | str:
    """An export's conversations, or the text of a document or a chat. Nothing is unpacked to disk."""
    try:
        with _open(path) as archive:
            # Zipped again by hand, an export is one folder down, and on Windows may have backslashes.
            members = {
                PurePosixPath(unicodedata.normalize("NFC", each.filename.replace("\\", "/"))): each
                for each in archive.infolist()
                if each.filename.endswith((".json", ".txt", _WORD_TEXT)) and "__MACOSX" not in each.filename
            }
            # A member is never read past the size that it declares.
            check_size(sum(each.file_size for each in members.values()), "unpacks to")
            if PurePosixPath(_WORD_TEXT) in members:
                return _word_text(archive)
            if any(path.name in slack.USER_FILES for path in members):
                return _slack_export(archive, members)
            return text_of(archive.read(members[_chat(list(members))]))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, ElementTree.ParseError):
        raise BadTranscript("this archive is damaged or encrypted; export it again.") from None


def _open(path: Path) -> zipfile.ZipFile:
    """Slack writes names in UTF-8 without the flag that says so. Windows writes them in a code page."""
    try:
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(path)


def _chat(members: list[PurePosixPath]) -> PurePosixPath:
    """WhatsApp's chat lies among the files that were sent in it."""
    texts = [each for each in members if each.suffix == ".txt"]
    chats = [each for each in texts if each.name == "_chat.txt" or "WhatsApp" in each.name] or texts
    if len(chats) != 1:
        raise BadTranscript("is no export of Slack or of one WhatsApp chat; unpack it and import the folder.")
    return chats[0]


def _word_text(archive: zipfile.ZipFile) -> str:
    with archive.open(_WORD_TEXT) as document:
        parts = ElementTree.parse(document).iter()
        return "".join(
            each.text or "" if each.tag == f"{_WORD}t" else _WORD_SPACES.get(each.tag, "") for each in parts
        )


def _slack_export(
    archive: zipfile.ZipFile, members: dict[PurePosixPath, zipfile.ZipInfo]
) -> list[Transcript]:
    top = min(
        (path.parent for path in members if path.name in slack.USER_FILES), key=lambda path: len(path.parts)
    )
    files = {str(path.relative_to(top)): name for path, name in members.items() if path.is_relative_to(top)}
    return slack.Workspace(files, lambda file: archive.read(files[file])).read_all()
