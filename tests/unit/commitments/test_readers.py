import io
import json
import zipfile
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oathkeeper.commitments import cite
from oathkeeper.commitments.capture import capture
from oathkeeper.commitments.identity import assign_roles
from oathkeeper.commitments.readers import archives, read_text
from oathkeeper.commitments.readers.files import text_of
from oathkeeper.commitments.readers.stamps import Conventions
from oathkeeper.commitments.records import Shelf
from oathkeeper.commitments.transcript import BadTranscript
from oathkeeper.config import Settings
from oathkeeper.state import encode
from tests.unit.commitments import samples
from tests.unit.commitments.samples import (
    EXCHANGE,
    FORMATS,
    KOFI,
    ME,
    SAVED,
    START,
    TEXT_FORMATS,
    lines_of,
    message,
    said,
    ts,
    word_file,
    zipped,
)

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


@pytest.mark.parametrize("write", FORMATS)
def test_every_format_gives_the_same_commitments(desk, write):
    desk.take(write())
    mine, theirs = desk.only_item(), desk.only_item(direction="owed_to_me")
    assert (mine.description, mine.due_at.date()) == (
        "I'll send you the floor plan by Friday.",
        date(2026, 5, 15),
    )
    assert (theirs.description, theirs.due_at.date()) == (
        "I'll book the caterer tomorrow.",
        date(2026, 5, 13),
    )
    assert mine.attribution.names == theirs.attribution.names == [KOFI]
    assert mine.attribution.likely == (write is samples.log)


@pytest.mark.parametrize("write", FORMATS)
def test_a_file_reads_the_same_however_it_was_saved(write):
    def heard(content):
        return [(line.speaker.label, line.text, line.start) for line in lines_of(content)]

    assert {how: heard(save(write())) for how, save in SAVED.items()} == dict.fromkeys(SAVED, heard(write()))


NAMES = st.sampled_from([ME, KOFI, "Yuki", "Jan van der Berg", "O'Neil, Pat", "王芳", "Speaker 2"])
WORDS = st.sampled_from(["we", "met", "10:30", "café", "R&D", "<3", "50%", "it's", "—", "好", "I'll"])
SENTENCES = st.lists(WORDS, min_size=1, max_size=9).map(lambda words: f"So {' '.join(words)}.")
TURNS = st.lists(st.tuples(NAMES, SENTENCES), min_size=2, max_size=6, unique_by=lambda turn: turn[0])


@seeded
@given(
    TURNS, st.sampled_from([*TEXT_FORMATS, samples.whisperx, samples.omi_api]), st.sampled_from(list(SAVED))
)
def test_whatever_was_said_is_read_back(turns, write, how):
    save = SAVED["bom" if how == "windows-1252" else how]
    assert said(save(write(turns))) == turns


@settings(seeded, max_examples=300)
@given(st.sampled_from(FORMATS), st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(write, data):
    content = write().encode()
    start = data.draw(st.integers(0, len(content)))
    junk = st.binary(max_size=6) | st.sampled_from(
        [b"null", b"9" * 30, b"-1", b"[]", b"\n", b":", b"\\ud800", b"NaN"]
    )
    damaged = content[:start] + data.draw(junk) + content[start + data.draw(st.integers(0, 30)) :]
    with suppress(BadTranscript):
        transcripts = read_text(text_of(damaged), Path("notes"), Conventions())
        assign_roles(transcripts, ME, insist=False)
        for each in transcripts:
            captured = capture(each, "c", START, Settings(timezone="UTC"), lambda lines: None)
            assert all(evidence["quotes"] for _, evidence in captured)
            assert encode(Shelf(digit="0", commitments=[commitment for commitment, _ in captured]))


def test_a_turn_over_many_cues_is_one_line_and_cites_the_cue_of_its_promise(desk):
    cues = [(KOFI, "Anything else?"), (ME, "Just one thing."), (ME, "I'll send the"), (ME, "menu on Friday.")]
    desk.take(samples.zoom(cues))
    found = desk.only_item()
    (line,) = cite(desk.store, found.id).lines
    assert (found.description, found.attribution.basis) == ("I'll send the menu on Friday.", "speaker")
    assert (line.line, line.said_at.second) == (13, 10)


def test_webvtt_may_have_notes_entities_short_times_and_colons_that_are_no_speaker():
    text = (
        "WEBVTT - opening\n\nNOTE\nKofi: not said\n\nintro\n00:01.000 --> 00:02.000 align:start\n"
        "Kofi: Fish &amp; chips?\n\nNOTE nor this\n\nsecond\n00:10.000 --> 00:12.000\n10:30 works.\n\n"
        "00:20.000 --> 00:22.000\nHere's the thing: <i>no</i>.\n"
    )
    assert said(text) == [("Kofi", "Fish & chips?"), ("", "10:30 works."), ("", "Here's the thing: no.")]


def test_teams_voices_may_wrap_stay_open_and_lack_padding():
    text = "WEBVTT\n\n0:0:4.2 --> 0:0:6\n<v Kofi>Ask\nLena: hi.\n\n0:0:7 --> 0:0:8\n<v.loud Yuki>Hi.</v>"
    assert said(text) == [("Kofi", "Ask Lena: hi."), ("Yuki", "Hi.")]


def test_srt_may_lack_indexes_and_blank_lines():
    text = (
        "00:00:01.000 --> 00:00:02,000 X1:40\n[SPEAKER_01]: Hello.\n2\n00:00:03,000 --> 00:00:04,000\nHi.\n"
    )
    assert said(text) == [("SPEAKER_01", "Hello."), ("", "Hi.")]


def test_otter_may_lack_names_or_times():
    assert said("0:04\nHello there.\n\n1:02:09\nBye.") == [("", "Hello there."), ("", "Bye.")]
    assert said("Kofi\nHello there.\n\nUnknown Speaker\nBye.") == [
        ("Kofi", "Hello there."),
        ("Unknown Speaker", "Bye."),
    ]


def test_meet_sentences_are_rejoined_across_an_interjection():
    split = [(ME, "I'll send the menu"), (KOFI, "Great."), (ME, "on Friday.")]
    assert said(samples.meet(split)) == [(ME, "I'll send the menu on Friday."), (KOFI, "Great.")]


@pytest.mark.parametrize(("guest", "expected"), [("Lena Vogt", [KOFI]), ("+44 7700 900123", [])])
def test_a_meet_heading_gives_the_title_the_time_and_who_attended(desk, guest, expected):
    heading = (
        f"Opening night (2026-05-12 14:30 GMT+2) - Transcript\nAttendees\n{ME}, {KOFI}, {guest}\nTranscript\n"
    )
    desk.take(heading + f"{KOFI}: Hello.\n00:05:00\n{ME}: I'll send the menu.", started_at=None)
    found = desk.only_item()
    assert (found.conversation.title, found.created_at) == (
        "Opening night",
        datetime(2026, 5, 12, 12, 35, tzinfo=UTC),
    )
    assert found.attribution.names == expected


@pytest.mark.parametrize(
    "text",
    [
        "[2026-05-12 09:00:00] Kofi: Hello.\n[2026-05-12 09:01:00] Lena: Hi.",
        "[23:59] Kofi: Hello.\n[00:00] Lena: Hi.",
        "9:59 AM - Kofi: Hello.\n10:00 AM - Lena: Hi.",
        "00:00:00 Kofi: Hello.\n00:01:00 Lena: Hi.",
        "Kofi (00:00): Hello.\nLena (01:00): Hi.",
    ],
)
def test_a_log_may_have_times(text):
    assert [(line.speaker.name, line.start) for line in lines_of(text)] == [("Kofi", 0), ("Lena", 60)]


@pytest.mark.parametrize(
    "wrap", [lambda segments: segments, lambda segments: {"session_id": "u1", "segments": segments}]
)
def test_omis_live_segments_are_read_bare_or_wrapped(desk, wrap):
    segments = json.loads(samples.omi())["transcript_segments"]
    assert desk.take(json.dumps(wrap(segments)), me=None).yours == 1


def test_a_word_document_is_read():
    assert said(archives.read(io.BytesIO(word_file(samples.teams_word().splitlines())))) == EXCHANGE


SLACK = {
    "users.json": [
        {"id": "U1", "real_name": ME, "tz": "Asia/Tokyo", "profile": {"display_name": "ines"}},
        {"id": "U2", "real_name": KOFI, "tz": "Nowhere/Else"},
        {"id": "U3", "real_name": "Lena Vogt"},
        {"id": "U4", "real_name": "Deploy", "is_bot": True},
    ],
    "channels.json": [{"id": "C1", "name": "venue"}],
    "dms.json": [{"id": "D1", "members": ["U1", "U3"]}],
    "venue/2026-05-12.json": [
        message("U2", 0, "<@U1> can you book <https://example.org|the hall> &amp; bar?", thread_ts=ts(0)),
        message("U3", 9, "I'll bring the van."),
        message("U3", 20, "I'll join you", subtype="channel_join"),
        message("U4", 30, "I'll deploy the site tonight."),
        {"bot_id": "B1", "ts": ts(40), "text": "I'll remind you tomorrow."},
    ],
    "venue/2026-05-13.json": [
        message("U1", 86400, "Sure, I'll do that tomorrow at 9am.", thread_ts=ts(0)),
        message("U3", 86500, "I'll water the plants."),
    ],
    "D1/2026-05-12.json": [message("U3", 50, "I'll lend you the ladder.")],
}


@pytest.mark.parametrize("packed", ["", "export/", None])
def test_a_slack_export_is_read_zipped_or_unpacked(desk, packed):
    files = {f"{packed or ''}{name}": json.dumps(content) for name, content in SLACK.items()}
    if packed is None:
        for name, content in files.items():
            desk.write(content, f"export/{name}")
    else:
        desk.write(zipped(files), "export")
    desk.take_path(desk.folder / "export", me="ines")
    found = desk.only_item()
    assert found.description == f"@{ME} can you book the hall & bar? — Sure, I'll do that tomorrow at 9am."
    assert (found.attribution.names, found.due_at) == ([KOFI], datetime(2026, 5, 14, tzinfo=UTC))
    assert [Path(line.file).name for line in cite(desk.store, found.id).lines] == [
        "2026-05-12.json",
        "2026-05-13.json",
    ]
    owed = {each.description for each in desk.items(direction="owed_to_me")}
    assert owed == {"I'll bring the van.", "I'll lend you the ladder."}


def test_one_day_of_a_slack_export_finds_its_users_beside_it(desk):
    paths = {name: desk.write(json.dumps(content), name) for name, content in SLACK.items()}
    desk.take_path(paths["D1/2026-05-12.json"])
    assert desk.only_item(direction="owed_to_me").attribution.names == ["Lena Vogt"]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("", r"notes.txt: is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), r"notes.txt: is not a text file"),
        ("\nJust a shopping list.\nEggs", r"notes.txt, line 2: nobody is found speaking"),
        (samples.zoom().replace("00:00:09.000", "00:00:xx"), r"notes.txt, line 8: a cue's times"),
        (samples.omi()[:200], r"notes.txt, line \d+: not valid JSON"),
        (samples.log().encode("utf-16")[:-1], r"notes.txt: is not a text file, or is damaged"),
        ('{"name": "x"}', r"notes.txt, line 1: this JSON is not from"),
        ('{"a":' * 100_000, r"nested too deeply"),
        ('{"segments": [{"text": "x", "start": "soon"}]}', r"segments\[0\].start should be a valid number"),
        (f"[{samples.omi()}, 7]", r"\[1\] should be an object"),
        (zipped({"a.txt": "x", "b.txt": "y"}), r"is no export of Slack or of one WhatsApp chat"),
        (zipped({"users.json": "[]"})[:-9], r"archive is damaged"),
        (
            zipped(
                {name: json.dumps(each) for name, each in SLACK.items()} | {"venue/2026-05-14.json": "[{\n,"}
            ),
            r"notes.txt/venue/2026-05-14.json, line 2: not valid JSON",
        ),
    ],
    ids=range(13),
)
def test_a_bad_file_is_refused_with_its_place_and_cause_and_nothing_of_it_is_kept(desk, content, error):
    with pytest.raises(BadTranscript, match=error):
        desk.take(content)
    assert desk.files() == {}


def test_a_file_over_200_mb_is_refused_unread(desk):
    with desk.write(b"").open("r+b") as file:
        file.truncate(200_000_001)
    with pytest.raises(BadTranscript, match="is 201 MB, over the limit of 200 MB"):
        desk.take_path(desk.folder / "notes.txt")


def test_an_archive_is_refused_by_its_unpacked_size(desk):
    with zipfile.ZipFile(desk.folder / "export.zip", "w") as archive:
        archive.writestr("users.json", "[]")
        archive.getinfo("users.json").file_size = 300_000_000
    with pytest.raises(BadTranscript, match="unpacks to 300 MB"):
        desk.take_path(desk.folder / "export.zip")


@pytest.mark.parametrize(
    "name", ["In-ho Park", "In-ho", "To Lam", "Dr. Vogt", "Yuki (Project Lead)", "Meeting Room"]
)
def test_a_name_may_hold_a_common_word(name):
    turns = [(name, "Hello."), (KOFI, "Hi."), (name, "Bye.")]
    assert said(samples.log(turns)) == turns


@pytest.mark.parametrize(
    "lead", ["Note", "One thing", "Sounds good", "Action Items", "https", "we meet at 10"]
)
def test_a_colon_in_a_wrapped_line_makes_no_speaker(lead):
    row = {"https": "https://example.org", "we meet at 10": "we meet at 10:30"}.get(lead, f"{lead}: chairs")
    assert said(f"Kofi: Hello.\n{row}") == [("Kofi", f"Hello. {row}")]


def test_a_title_that_looks_like_a_line_is_no_speaker():
    assert said(f"Venue: next moves\n\n{samples.log()}") == EXCHANGE


def test_colour_codes_and_a_stray_control_character_are_dropped():
    assert said(f"\x1b[31m{samples.log()}\x1b[0m\0\x1a") == EXCHANGE


def test_json_may_be_fenced_and_have_nan_for_a_time():
    text = '```json\n{"segments": [{"text": "Hello.", "start": NaN}]}\n```\n'
    assert [(line.text, line.start) for line in lines_of(text)] == [("Hello.", None)]


@pytest.mark.parametrize("name", ["Kofi Mensah | Harbour Works Events Ltd", "Kofi | Project Lead"])
def test_a_display_name_may_carry_an_affiliation(name):
    turns = [(name, "Hello."), (ME, "Hi.")]
    assert said(samples.zoom(turns)) == turns


@pytest.mark.parametrize("write", FORMATS)
def test_a_no_break_space_is_a_space(desk, write):
    desk.take(write([(KOFI, "Can you send me the plan by Friday?".replace(" ", "\xa0")), (ME, "Sure.")]))
    assert desk.only_item().due_at.date() == date(2026, 5, 15)


@pytest.mark.parametrize(("mentioned", "expected"), [("U2", [KOFI]), ("U3", [])])
def test_a_slack_promise_to_one_person_is_not_credited_to_another_who_wrote_before(desk, mentioned, expected):
    day = [
        message("U2", 0, "The café has opened.", user_profile={"real_name": KOFI}),
        message("U1", 5, f"<@{mentioned}> I'll send you the plan by Friday.", user_profile={"real_name": ME}),
    ]
    desk.take(json.dumps(day))
    assert desk.only_item().attribution.names == expected
