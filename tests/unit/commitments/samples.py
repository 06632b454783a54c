"""One short exchange in every format, and builders for Omi's conversations."""

import codecs
import io
import json
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from oathkeeper.commitments.readers import read_text
from oathkeeper.commitments.readers.files import text_of
from oathkeeper.commitments.readers.stamps import Conventions

NOW = datetime(2026, 5, 14, 12, tzinfo=UTC)
START = datetime(2026, 5, 12, 9, tzinfo=UTC)
ME = "Inés Duarte"
KOFI = "Kofi Mensah"
EXCHANGE = [
    (KOFI, "The café wants an answer soon."),
    (ME, "Good to know. I'll send you the floor plan by Friday."),
    (KOFI, "Great. I'll book the caterer tomorrow."),
]


def zoom(lines=EXCHANGE):
    cues = [f"{n + 1}\n{_span(n)}\n{who}: {text}" for n, (who, text) in enumerate(lines)]
    return "\n\n".join(["WEBVTT", *cues]) + "\n"


def teams(lines=EXCHANGE):
    cues = [
        f"5e1f0c2a-7b3d-4c11-9a42-6d8e0f1b2c3d/{n}-0\n{_span(n)}\n<v {who}>{text}</v>"
        for n, (who, text) in enumerate(lines)
    ]
    return "\n\n".join(["WEBVTT", *cues]) + "\n"


def teams_word(lines=EXCHANGE):
    return "".join(
        f"0:0:{5 * n}.0 --> 0:0:{5 * n + 4}.0\n{who}\n{text}\n" for n, (who, text) in enumerate(lines)
    )


def srt(lines=EXCHANGE):
    return "".join(
        f"{n + 1}\n{_span(n).replace('.', ',')}\n{who}: {text}\n\n" for n, (who, text) in enumerate(lines)
    )


def otter(lines=EXCHANGE):
    turns = [f"{who}  {5 * n // 60}:{5 * n % 60:02}  \n{text}" for n, (who, text) in enumerate(lines)]
    return "\n\n".join([*turns, "Transcribed by https://otter.ai"]) + "\n"


def meet(lines=EXCHANGE):
    said = "".join(f"{who}: {text}\n" for who, text in lines)
    footer = "Transcription ended after 00:00:20\n\nIt will have errors.\n"
    return f"May 12, 2026\nOpening night - Transcript\n00:00:00\n{said}{footer}"


def meet_markdown(lines=EXCHANGE):
    said = "".join(f"**{who}:** {text.replace('.', chr(92) + '.')}  \n" for who, text in lines)
    return f"May 12, 2026\n\n## Opening night \\- Transcript\n\n### 00:00:00 {{#00:00:00}}\n\n{said}"


def log(lines=EXCHANGE):
    return "".join(f"{who}: {text}\n" for who, text in lines)


def whisperx(lines=EXCHANGE):
    segments = [
        {"start": 5 * n, "end": 5 * n + 4, "text": f" {text}", "speaker": who, "words": [{"word": "so"}]}
        for n, (who, text) in enumerate(lines)
    ]
    return json.dumps({"language": "en", "segments": segments}, ensure_ascii=False, indent=1)


def omi(lines=EXCHANGE):
    segments = [segment(None if who == ME else who, 5 * n, text) for n, (who, text) in enumerate(lines)]
    return json.dumps(conversation(segments), ensure_ascii=False, indent=1)


def omi_api(lines=EXCHANGE):
    segments = [
        {"id": f"s{n}", "text": text, "speaker_id": 0, "speaker_name": who, "start": 5 * n, "end": 5 * n + 4}
        for n, (who, text) in enumerate(lines)
    ]
    listed = {
        "id": "c1",
        "started_at": None,
        "created_at": START.isoformat(),
        "transcript_segments": segments,
    }
    return json.dumps([listed], ensure_ascii=False, indent=1)


def slack_day(lines=EXCHANGE):
    messages = [
        message(f"U{len(who)}{who[0].upper()}", 5 * n, text, user_profile={"real_name": who})
        for n, (who, text) in enumerate(lines)
    ]
    return json.dumps(messages, ensure_ascii=False, indent=1)


TEXT_FORMATS = [zoom, teams, teams_word, srt, otter, meet, meet_markdown, log]
FORMATS = [*TEXT_FORMATS, whisperx, omi, omi_api, slack_day]


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-le"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "title": lambda text: f"Weekly sync: opening night\nExported 2026-01-05\n\n{text}".encode(),
    "empty lines": lambda text: ("\n\n" + text.replace("\n", "\n \n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "no last line feed": lambda text: text.rstrip().encode(),
    "upper-case name": lambda text: text.replace(KOFI, KOFI.upper(), 1).encode(),
    "lower-case names": lambda text: text.replace(KOFI, KOFI.lower()).replace(ME, ME.lower()).encode(),
}


def lines_of(content):
    (transcript,) = read_text(
        text_of(content if isinstance(content, bytes) else content.encode()), Path("notes"), Conventions()
    )
    return transcript.lines


def said(content):
    return [(line.speaker.label, line.text) for line in lines_of(content)]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def word_file(paragraphs):
    body = "".join(f"<p><r><t>{each}</t></r></p>".replace("\n", "</t><br/><t>") for each in paragraphs)
    xml = f'<document xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main">{body}</document>'
    return zipped({"word/document.xml": xml})


def _span(n):
    return f"0{timedelta(seconds=5 * n)}.000 --> 0{timedelta(seconds=5 * n + 4)}.000"


def message(user, seconds, text, **more):
    return {"type": "message", "user": user, "text": text, "ts": ts(seconds), **more}


def ts(seconds):
    return f"{START.timestamp() + seconds:.6f}"


def segment(who, start, text="Something else.", **more):
    """`who` is None for the user, a name for someone tagged, and "" for someone untagged."""
    tag = {"speaker_name": who, "person_id": f"p-{who[:40].split()[0].lower()}"} if who else {}
    times = {} if start is None else {"start": start, "end": start + 4}
    return {"text": text, "is_user": who is None, "speaker": "SPEAKER_01", **tag, **times, **more}


def item(description="Send the floor plan", cites=("cited",), **more):
    return {"description": description, "capture_owner": "user", "source_segment_ids": list(cites), **more}


def conversation(segments, items=(), id="c1", title="Opening night", **more):
    structured = {"title": title, "action_items": list(items)}
    return {
        "id": id,
        "started_at": START.isoformat(),
        "transcript_segments": segments,
        "structured": structured,
        **more,
    }


def promised_to(who, id=None, count=1, items=None, **more):
    """A conversation in which `who` asks and the user agrees."""
    segments = [segment(who, 0, "Could I have that?"), segment(None, 5, "You will have it.", id="cited")]
    items = items or [item(f"Task {n}") for n in range(count)]
    return conversation(segments, items, id=id or f"with {who}", **more)
