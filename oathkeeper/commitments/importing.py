"""Importing: reads a file whole, captures its commitments, and only then stores them."""

import hashlib
import mimetypes
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from oathkeeper.commitments import caveats, names, readers
from oathkeeper.commitments.capture import Captured, capture
from oathkeeper.commitments.dating import start_of
from oathkeeper.commitments.identity import assign_roles
from oathkeeper.commitments.readers import omi
from oathkeeper.commitments.readers.stamps import Conventions, Order
from oathkeeper.commitments.records import Commitment, Owner, Shelf, Source, is_open
from oathkeeper.commitments.transcript import BadTranscript, Line, Transcript
from oathkeeper.commitments.wording import plain, shorten
from oathkeeper.config import Settings
from oathkeeper.state import Store


class Imported(BaseModel):
    """What came of one file or payload. It quotes nothing that was said."""

    format: str | None = None
    conversations: int = 0
    new: int = 0
    """Commitments that were not stored before."""
    yours: int = 0
    others: int = 0
    unknown_owner: int = 0
    notes: list[str] = Field(default_factory=list)


def import_omi(store: Store, payload: dict[str, Any], *, settings: Settings, now: datetime) -> Imported:
    """For Omi's conversation webhook. Raises `BadTranscript` if the payload is no conversation."""
    if not isinstance(payload, dict) or not omi.recognises(payload):
        raise BadTranscript("This is not an Omi conversation: it has no transcript_segments.")
    return Importer(store, settings, now).take([omi.read(payload)], None)


def files_in(paths: Iterable[Path]) -> Iterator[Path]:
    """The paths, with each folder replaced by what it holds except hidden files and recordings."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        unreadable: list[OSError] = []
        for top, folders, files in os.walk(path, onerror=unreadable.append):
            if readers.is_slack_export(Path(top)):
                folders.clear()
                yield Path(top)
                continue
            folders[:] = sorted(each for each in folders if not each.startswith((".", "__MACOSX")))
            yield from (Path(top, each) for each in sorted(files) if _may_be_transcript(Path(top, each)))
        yield from (Path(error.filename) for error in unreadable)


def _may_be_transcript(path: Path) -> bool:
    kind = mimetypes.guess_type(path.name)[0] or ""
    litter = path.name.startswith((".", "~$")) or path.name.lower() in ("thumbs.db", "desktop.ini")
    return path.is_file() and not litter and not kind.startswith(("audio/", "video/", "image/"))


class Importer:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        now: datetime,
        *,
        me: str | None = None,
        started_at: datetime | None = None,
        date_order: Order | None = None,
        progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        """`progress` is told which share of the current file is behind."""
        self._store, self._settings, self._now = store, settings, now
        self._me = me or settings.me
        self._started_at = started_at
        self._conventions = Conventions(settings.zone, date_order)
        self._progress = progress

    def take_file(self, path: Path) -> Imported:
        """Raises `BadTranscript`, and has then stored nothing."""
        try:
            return self.take(readers.read_path(path, self._conventions), path)
        except BadTranscript as error:
            raise error.within(plain(str(path))) from None

    def take(self, transcripts: list[Transcript], path: Path | None) -> Imported:
        result = Imported(
            format=transcripts[0].format if transcripts else None, conversations=len(transcripts)
        )
        # A webhook has nobody to ask, so there an unclear owner stays unknown.
        user = assign_roles(transcripts, self._me, insist=path is not None)
        if (
            user
            and names.fold(user[0].label) != names.fold(self._me or "")
            and (self._me or not names.is_self(user[0].label))
        ):
            result.notes.append(f"You are taken to be {user[0].label}.")
        total, done = sum(len(each.lines) for each in transcripts), 0

        def advance(lines: int) -> None:
            nonlocal done
            done += lines
            self._progress(done / max(total, 1))

        found = []
        for transcript in transcripts:
            source = self._source(transcript, path, result.notes)
            found.append((source, capture(transcript, source.id, source.started_at, self._settings, advance)))
        everything = [each for _, captured in found for each in captured]
        result.new = _save(self._store, found)
        result.yours, result.others, result.unknown_owner = (
            sum(each["owner"] is owner for each, _ in everything)
            for owner in (Owner.USER, Owner.OTHER, Owner.UNKNOWN)
        )
        result.notes = list(dict.fromkeys(result.notes + caveats.of(transcripts, everything, self._now)))
        return result

    def _source(self, transcript: Transcript, path: Path | None, notes: list[str]) -> Source:
        file = path and plain(str(path.resolve()))
        fingerprint = "" if transcript.id else _fingerprint(transcript.started_at, transcript.lines)
        stored = self._store.get(Source, Source.name_of(transcript.id or fingerprint))
        if not stored and not transcript.id and file:
            stored = self._imported_before(transcript, file)
        title = transcript.title or (stored.title if stored else path.stem if path else "Conversation")
        start = start_of(transcript, path, self._started_at, stored, self._conventions, self._now)
        notes += filter(None, [start.note])
        return Source(
            id=stored.id if stored else transcript.id or fingerprint,
            format=transcript.format,
            title=shorten(plain(title), 400),
            started_at=start.at,
            start_assumed=start.assumed,
            file=stored.file if stored and stored.file and os.path.exists(stored.file) else file,
            line_count=len(transcript.lines),
            fingerprint=fingerprint,
        )

    def _imported_before(self, transcript: Transcript, file: str) -> Source | None:
        """A chat is exported again under a new name, and then begins as it did before."""
        began = transcript.started_at if transcript.exact else None
        began = began and began.replace(tzinfo=began.tzinfo or self._settings.zone)
        alike = [*self._earlier[file], *self._earlier[began]] if began else self._earlier[file]
        found = next((each for each in alike if _is_same(each, transcript)), None)
        return found and self._store.get(Source, found.name)

    @cached_property
    def _earlier(self) -> dict[str | datetime | None, list[Source]]:
        """Those that are known by their words, under their file and under their start."""
        found: dict[str | datetime | None, list[Source]] = defaultdict(list)
        for source in self._store.all(Source):
            if source.fingerprint:
                found[source.file].append(source)
                found[source.started_at].append(source)
        return found


def _is_same(source: Source, transcript: Transcript) -> bool:
    """True if the transcript is that conversation, or has grown from it."""
    opening = transcript.lines[: source.line_count]
    if source.fingerprint in (_fingerprint(start, opening) for start in (transcript.started_at, None)):
        return True
    if source.start_assumed is not None:
        return False
    # The first release may have found other speakers or another date in it, but it cited the same words.
    said = {
        each.number: line.text for line in transcript.lines for each in (line, *dict(line.parts).values())
    }
    cited = [
        each["quotes"][-1] for each in map(source.evidence_for, source.evidence) if each and each["quotes"]
    ]
    return 2 * sum(each["text"] in plain(said.get(each.get("line"), "")) for each in cited) >= len(cited)


def _fingerprint(started_at: datetime | None, lines: list[Line]) -> str:
    """The same for the same words, however the file was saved."""
    said = "\n".join(f"{line.speaker.label}:{line.text}" for line in lines)
    bare = "".join(f"{started_at}{said}".casefold().replace("’", "'").split())
    return hashlib.sha256(bare.encode(errors="replace")).hexdigest()[:12]


def _save(store: Store, found: list[tuple[Source, list[Captured]]]) -> int:
    """Adds and updates, never removes or reopens. Returns how many commitments are new."""
    shelves: dict[str, list[Commitment]] = defaultdict(list)
    # Sources go first: a commitment counts once it is on its shelf, and must have its evidence by then.
    for source, captured in found:
        if not captured:
            continue
        with store.edit(source) as stored:
            for field in ("title", "started_at", "start_assumed", "file", "line_count", "fingerprint"):
                setattr(stored, field, getattr(source, field))
            for commitment, evidence in captured:
                if commitment["owner"] is not Owner.UNKNOWN or commitment["id"] not in stored.evidence:
                    stored.keep(commitment["id"], evidence)
        shelves[Shelf.of(source.id).digit] += [commitment for commitment, _ in captured]
    new = 0
    for digit, commitments in shelves.items():
        with store.edit(Shelf(digit=digit)) as shelf:
            known = {each["id"]: each for each in shelf.commitments}
            for commitment in commitments:
                earlier = known.get(commitment["id"])
                new += earlier is None
                if earlier is None or (is_open(earlier) and _says_as_much(commitment, earlier)):
                    known[commitment["id"]] = commitment
            shelf.commitments = list(known.values())
    return new


def _says_as_much(commitment: Commitment, earlier: Commitment) -> bool:
    """Omi's API leaves out the owner that its webhook gave."""
    return commitment["owner"] is not Owner.UNKNOWN or earlier["owner"] is Owner.UNKNOWN
