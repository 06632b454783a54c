"""ZIP files: Slack's export, and Word documents."""

import zipfile
import zlib
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from oathkeeper.commitments.readers import slack
from oathkeeper.commitments.readers.files import check_size
from oathkeeper.commitments.transcript import BadTranscript, Transcript

_WORD_TEXT = "word/document.xml"
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_SPACES = {f"{_WORD}p": "\n", f"{_WORD}br": "\n", f"{_WORD}tab": "\t"}


def read(path: Path) -> list[Transcript] | str:
    """An export's conversations, or a document's text. Nothing is unpacked to disk."""
    try:
        with zipfile.ZipFile(path) as archive:
            # A member is never read past the size that it declares.
            check_size(sum(each.file_size for each in archive.infolist()), "unpacks to")
            if _WORD_TEXT in archive.namelist():
                return _word_text(archive)
            return _slack_export(archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, ElementTree.ParseError):
        raise BadTranscript("this archive is damaged or encrypted; export it again.") from None


def _word_text(archive: zipfile.ZipFile) -> str:
    with archive.open(_WORD_TEXT) as document:
        parts = ElementTree.parse(document).iter()
        return "".join(
            each.text or "" if each.tag == f"{_WORD}t" else _WORD_SPACES.get(each.tag, "") for each in parts
        )


def _slack_export(archive: zipfile.ZipFile) -> list[Transcript]:
    # Zipped again by hand, an export is one folder down, and on Windows may have backslashes.
    members = {PurePosixPath(name.replace("\\", "/")): name for name in archive.namelist()}
    tops = [path.parent for path in members if path.name in slack.USER_FILES]
    if not tops:
        raise BadTranscript(
            "is not a Slack export, as it has no users.json; unpack it and import the folder."
        )
    top = min(tops, key=lambda path: len(path.parts))
    files = {str(path.relative_to(top)): name for path, name in members.items() if path.is_relative_to(top)}
    return slack.Workspace(files, lambda file: archive.read(files[file])).read_all()
