"""The exports that people have, each with the same invented exchange."""

import json
import os
from datetime import UTC, date, datetime, time, timedelta

import pytest
from babel.dates import format_date, format_time

from oathkeeper.commitments import cite, complete
from oathkeeper.commitments.records import Source
from oathkeeper.commitments.transcript import BadTranscript
from oathkeeper.config import Settings
from tests.unit.commitments import samples
from tests.unit.commitments.samples import KOFI, ME, NOW, SAVED, lines_of, said, word_file, zipped

ASK, ANSWER = "Do you have the seating chart?", "Yes, I'll email the seating chart in two hours."
TURNS = [(KOFI, ASK), (ME, ANSWER)]
ZOOM_FOLDER = "2026-05-13 14.02.51 Opening night 81234567890"
TEAMS_HEAD = "Opening night-20260513_140312-Meeting Recording\nMay 13, 2026, 2:03PM\n9m 41s\n"


def stamped(shape):
    return "".join(shape.format(who=who, text=text) + "\n" for who, text in TURNS)


def gemini(notes, transcript, day, footer):
    return (
        f"# 📝 {notes}\n\n{day}\n\n## Opening night\n\n* **Seating Chart Handover**: I'll pass it on.\n\n"
        f"* **Flower Budget**: It stays.\n\n# 📖 {transcript}\n\n{day}\n\n"
        f"## Opening night \\- {transcript}\n\n"
        "### 00:00:00 {#00:00:00}\n\n" + stamped("**{who}:** {text}  ") + f"\n### {footer}\n\n*It may err.*\n"
    )


LAYOUTS = {
    f"{ZOOM_FOLDER}/meeting_saved_closed_caption.txt": stamped("[{who}] 14:03:04\n{text}\n"),
    f"{ZOOM_FOLDER}/meeting_saved_chat.txt": stamped("14:03:04\t From  {who} : {text}"),
    f"{ZOOM_FOLDER}/meeting_saved_new_chat.txt": stamped("14:03:04 From {who} to Everyone:\n\t{text}"),
    "zoom chat with dates.txt": stamped("2026-05-13 14:03:04 From {who} to Everyone:\n\t{text}\n"),
    "GMT20260513-140300_RecordingnewChat.txt": stamped("00:00:04\t{who}:\t{text}"),
    "teams.txt": f"{TEAMS_HEAD}{KOFI} started transcription\n"
    + stamped("\n{who}   0:03\n{text}")
    + f"{KOFI} stopped transcription\n",
    "teams in German.txt": f"Transkript\n13. Mai 2026, 14:03\n{KOFI} hat die Transkription gestartet\n"
    + stamped("\n{who}   0:03\n{text}")
    + f"{KOFI} hat die Transkription beendet\n",
    "teams.md": f"**Transcript**\n\n13 May 2026, 02:03pm\n\n**{KOFI}** started transcription\n"
    + stamped("\n**{who}** 0:03  \n{text}"),
    "teams by pandoc.md": TEAMS_HEAD
    + stamped('\n![](media/a.png){{width="1in"}}**\\\n{who}** 0:03\\\n{text}'),
    "teams on one row.md": TEAMS_HEAD + stamped("\n**{who}** 0:03 {text}"),
    "copied 2026-05-13 14.03.txt": stamped("{who} 0 minutes 3 seconds\n{text}\n"),
    "copied whole 2026-05-13 14.03.txt": stamped(
        "AB\n\n{who}\n0 minutes 3 seconds0:03\n{who} 0 minutes 3 seconds\n{text}"
    ),
    "name above time 2026-05-13 14.03.txt": stamped("{who}\n00:03\n{text}\n"),
    "bar 2026-05-13 14.03.txt": stamped("{who} | 00:03\n{text}\n"),
    "brackets 2026-05-13 14.03.txt": stamped("{who} (00:03):\n{text}\n"),
    "dated headings.txt": stamped("{who} — 13/05/2026 14:03\n{text}"),
    "Opening night - 2026_05_13 10_03 EDT - Notes by Gemini.md": gemini(
        "Notes", "Transcript", "May 13, 2026", "Transcription ended after 00:09:41"
    ),
    "Opening night - 2026_05_13 11_03 GMT-03_00 - Anotações do Gemini.md": gemini(
        "Observações", "Transcrição", "13 de mai. de 2026", "Fim da transcrição após 00:09:41"
    ),
    "Opening night - 2026_05_13 16_03 CEST - Notatki.md": gemini(
        "Notatki", "Transkrypcja", "13 maj 2026", "Po 00:09:41 zakończono transkrypcję"
    ),
    "Opening night - 2026_05_13 23_03 JST - Gemini によるメモ.md": gemini(
        "メモ", "文字起こし", "2026年5月13日", "00:09:41 で終了しました"
    ),
    **{
        f"log {number}.txt": stamped(stamp + "{who}: {text}")
        for number, stamp in enumerate(
            [
                "13/05/2026, 14:03 - ",
                "5/13/26, 2:03\u202fPM - ",
                "\u200e[13.05.26, 14:03:12] ",
                "[5/13/26, 2:03:12 PM] ",
                "13/5/26 2:03 p. m. - ",
                "13.5.2026 klo 14.03 - ",
                "13/05/26 14.03 - ",
                "2026. 5. 13. 오후 2:03 - ",
                "[2026/5/13 下午2:03:12] ",
                "13.05.26, 2:03 nachm. - ",
                "١٣\u200f/٥\u200f/٢٠٢٦، ٢:٠٣ م - ",
                "[14:03, 13/05/2026] ",
                "13.05.2026 14:03 ",
                "[May 13, 2026 2:03 PM] ",
                "May 13, 2026 at 2:03 PM - ",
                "Wed, 13 May 2026 14:03:00 +0000 ",
                "2026-05-13T15:03:00+0100 ",
                "2026-05-13 14:03:00 UTC ",
                "2026-05-13 10:03:00 EDT ",
                "2026-05-13T14:03:00.250Z ",
            ]
        )
    },
    "chat 2026-05-13 14.03.sbv": stamped("00:00:04.200,00:00:07.200\n{who}: {text}\n"),
    "irc.txt": stamped("2026-05-13 14:03 <{who}> {text}"),
}


def to_the_minute(moment):
    return moment.replace(second=0, microsecond=0)


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_commitment_its_person_and_its_time(desk, name):
    result = desk.take(LAYOUTS[name], name, started_at=None)
    found = desk.only_item()
    assert (said(LAYOUTS[name]), result.yours, result.others, result.unknown_owner) == (TURNS, 1, 0, 0)
    assert (found.description, found.attribution.names) == (ANSWER, [KOFI])
    assert to_the_minute(found.due_at) == datetime(2026, 5, 13, 16, 3, tzinfo=UTC)


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_reads_the_same_however_it_was_saved(name):
    ways = ("bom", "utf-16", "crlf", "cr", "empty lines", "trailing spaces", "no last line feed", "title")
    assert {how: said(SAVED[how](LAYOUTS[name])) for how in ways} == dict.fromkeys(ways, TURNS)


def test_todays_word_file_from_teams_is_read_with_its_date(desk):
    paragraphs = [*TEAMS_HEAD.splitlines(), f"\n{KOFI} started transcription"]
    paragraphs += [f"\n{who}   0:03\n{text}" for who, text in TURNS] + [f"\n{KOFI} stopped transcription"]
    assert desk.take(word_file(paragraphs), "Opening night.docx", started_at=None).notes == []
    found = desk.only_item()
    assert (found.excerpt, found.due_at.hour, found.due_at.day) == (ANSWER, 16, 13)


@pytest.mark.parametrize(("in_title", "hour_in_utc"), [("160312", 14), ("140312", 12)])
def test_a_teams_heading_is_in_utc_if_the_title_has_another_hour(desk, in_title, hour_in_utc):
    desk.settings = Settings(timezone="Europe/Berlin")
    desk.take(LAYOUTS["teams.txt"].replace("140312", in_title), started_at=None)
    assert desk.only_item().created_at.astimezone(UTC).hour == hour_in_utc


@pytest.mark.parametrize("member", ["_chat.txt", f"WhatsApp Chat with {KOFI}.txt", "Chat de Kofi.txt"])
def test_a_whatsapp_archive_is_read_without_its_attachments(desk, member):
    extra = {"list.txt": "Eggs"} if "Kofi.txt" not in member else {}
    desk.take(zipped({"IMG-1.jpg": b"\xff\xd8", member: LAYOUTS["log 0.txt"], **extra}), "chat.zip")
    assert desk.only_item().attribution.names == [KOFI]


@pytest.mark.parametrize(
    "locale", ["en_US", "en_IN", "es_MX", "pt_BR", "de_DE", "tr_TR", "hi_IN", "zh_TW", "ko_KR"]
)
@pytest.mark.parametrize("clock", ["h:mm a", "h:mm B", "B h:mm"])
def test_a_chat_has_its_times_right_around_the_clock_in_any_locale(locale, clock):
    hours, day = [0, 3, 9, 12, 15, 19, 23], format_date(date(2026, 5, 13), "short", locale)
    rows = [f"{day}, {format_time(time(hour, 20), clock, locale=locale)} - Kofi: Hello." for hour in hours]
    assert [line.start / 3600 for line in lines_of("\n".join(rows))] == hours


def chat(*days):
    return "".join(f"{day}, 09:00 - {ME}: I'll send part {n}.\n" for n, day in enumerate(days))


@pytest.mark.parametrize(
    ("days", "order", "first"),
    [
        (["03/05/2026", "13/05/2026"], None, date(2026, 5, 3)),
        (["05/03/2026", "05/13/2026"], None, date(2026, 5, 3)),
        (["05/03/2026", "05/13/2026"], "dmy", date(2026, 5, 3)),
        (["12/04/26", "01/05/26"], None, date(2026, 4, 12)),
        (["26/05/03", "26/05/04"], None, date(2026, 5, 3)),
        (["05/05/2026"], None, date(2026, 5, 5)),
        (["03/05/2026"], "dmy", date(2026, 5, 3)),
        (["03/05/2026"], "mdy", date(2026, 3, 5)),
    ],
)
def test_day_and_month_are_settled_by_the_whole_file_and_else_by_the_option(desk, days, order, first):
    desk.take(chat(*days), date_order=order)
    assert desk.read(since="2026-03-01").sources[0].started_at.date() == first


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (chat("03/05/2026", "04/05/2026"), "line 1: 03/05/2026 could be 3 May or 5 March; pass --date-order"),
        (chat("13/05/2026", "05/14/2026"), "some of its dates have the day first and some the month"),
        (chat("13/05/2026", "31/02/2026"), "line 2: 31/02/2026 is no date"),
        (chat("1405/02/23"), "no date of the Gregorian calendar"),
        (f"13/05/2026, 2:03 zzz - {ME}: Hello.", 'the time "2:03 zzz" is not understood'),
        (stamped("[13/05, 14:03] {who}: {text}"), "each date needs its year"),
        ("{\\rtf1\\ansi\nKofi: I\\'92ll do that.\\\n}", "is RTF, which is not read"),
        (b"%PDF-1.7\n%\xe2\xe3\n1 0 obj", "is a PDF, which is not read"),
        ("📝 Notes\nMay 13, 2026\nSummary\nFlower Budget: It stays.", "summary but not what was said"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_refused_by_its_cause(desk, content, error):
    with pytest.raises(BadTranscript, match=error):
        desk.take(content)


def test_a_chat_keeps_its_clock_when_summer_time_begins(desk):
    desk.settings = Settings(timezone="Europe/Berlin")
    desk.take(chat("20/03/2026", "13/05/2026"))
    assert desk.only_item().created_at.hour == 9


def test_a_chats_notices_and_reactions_are_not_speech_and_its_messages_may_wrap():
    rows = [
        "13/05/2026, 14:00 - Messages are encrypted.",
        '13/05/2026, 14:01 - Kofi changed the subject to "Venue: next moves"',
        "13/05/2026, 14:03 - Kofi: Two points",
        "10:30 suits me: does it you?",
        '13/05/2026, 14:04 - Lena: Reacted to "I\'ll pay the band" with 👍',
        '13/05/2026, 14:05 - Lena: Replying to "I\'ll pay the band..."',
        "Thanks",
    ]
    assert said("\n".join(rows)) == [("Kofi", "Two points\n10:30 suits me: does it you?"), ("Lena", "Thanks")]


@pytest.mark.parametrize(
    ("message", "own"),
    [
        ('Reacted to "Two things\nI\'ll pay the band" with 👍', None),
        ('Replying to "Two things\n\nI\'ll pay the band"\n\nThanks', "Thanks"),
        ('Hat auf "I\'ll pay the band an..." mit 👍 reagiert', None),
        ('Svarar på "I\'ll pay the band an..."\nTack', "Tack"),
        ('The sign says "Open"', 'The sign says "Open"'),
    ],
)
def test_what_a_message_in_zooms_chat_quotes_is_not_its_senders(message, own):
    lines = said(f"00:00:04\tKofi:\tHello.\n00:00:09\tLena:\t{message}\n")
    assert lines[1:] == ([("Lena", own)] if own else [])


@pytest.mark.parametrize("name", ["Uday", "Link", "NB", "Sunday"])
def test_a_name_that_is_also_a_word_never_makes_a_promise_the_last_speakers(desk, name):
    assert desk.take(samples.log([(KOFI, "Flags?"), (ME, "Not me."), (name, "I'll order them.")])).yours == 0


def test_a_chat_that_is_exported_again_under_another_name_adds_only_what_is_new(desk):
    desk.take(chat("13/05/2026"), "chat.txt")
    complete(desk.store, desk.only_item().id, NOW)
    assert desk.take(chat("13/05/2026", "14/05/2026"), "chat (2).txt").new == 1
    assert desk.only_item().description == "I'll send part 1."


def test_a_file_that_the_first_release_read_otherwise_is_still_the_same_conversation(desk):
    desk.take(LAYOUTS["teams.txt"])
    complete(desk.store, desk.only_item().id, NOW)
    (source,) = desk.store.all(Source)
    with desk.store.edit(source) as stored:
        stored.start_assumed, stored.fingerprint = None, "as it was then"
    assert desk.take(LAYOUTS["teams.txt"].replace("9m 41s", "").replace("2:03PM", "2:04PM")).new == 0


ODD_NAMES = [
    "@lena / Lena Vogt (Print)",
    "0xLena",
    "[P1] Lena",
    "lena_v2",
    "Lena Vogt [Print]",
    "Lena (until 14:30)",
    "Lena Vogt - Harbour Print and Sign Works, North Quay (she/her) | Guild of Printers | Board of the Quay",
]


def headed(shape):
    return lambda turns: "".join(shape.format(who=who, text=text) for who, text in turns)


@pytest.mark.parametrize("name", ODD_NAMES)
@pytest.mark.parametrize(
    "write",
    [
        samples.log,
        samples.zoom,
        samples.meet,
        samples.otter,
        samples.teams_word,
        headed("[{who}] 10:25:04\n{text}\n\n"),
        headed("{who} 0 minutes 3 seconds\n{text}\n"),
        headed("13/05/2026, 14:03 - {who}: {text}\n"),
    ],
)
def test_a_speaker_with_an_odd_name_owns_their_promise(desk, write, name):
    result = desk.take(
        write([(KOFI, "Who has the flags?"), (ME, "Not me."), (name, "I'll order the flags.")])
    )
    found = desk.only_item(direction="owed_to_me")
    assert (result.yours, found.description) == (0, "I'll order the flags.")
    assert "lena" in found.attribution.names[0].lower()


@pytest.mark.parametrize("name", ["lena from the print shop", "Head of Sales", "Meeting Room", "Wow! Lena"])
def test_a_promise_after_what_may_be_a_name_has_an_unknown_owner_and_the_import_says_so(desk, name):
    result = desk.take(
        samples.log([(KOFI, "Who has the flags?"), (ME, "Not me."), (name, "I'll order them.")])
    )
    assert (result.yours, result.others, result.unknown_owner) == (0, 0, 1)
    assert "unclear owner (line 3)" in result.notes[-1]


def test_a_line_that_was_pasted_into_a_message_is_not_the_senders_promise(desk):
    result = desk.take(f"13/05/2026, 14:03 - {ME}: From the other group\nLena: I'll order the flags.")
    assert (result.yours, result.unknown_owner) == (0, 1)


def test_a_promise_with_a_colon_in_a_second_paragraph_stays_the_speakers(desk):
    assert desk.take(f"{KOFI}: Hello.\n{ME}: Hello.\nI'll send two things: the menu and the map.").yours == 1


def test_a_speaker_whose_name_holds_the_users_may_be_the_user(desk):
    assert (
        desk.take(samples.log([(ME, "Hello."), (f"{ME} (phone)", "I'll send the menu.")])).unknown_owner == 1
    )


@pytest.mark.parametrize("me", [ME, None])
def test_the_only_voice_of_a_note_is_taken_to_be_the_user_aloud(desk, me):
    result = desk.take(samples.otter([("Unknown Speaker", ANSWER)]), me=me)
    assert (result.yours, result.notes) == (1, ["You are taken to be Unknown Speaker."])


SUMMARY = "Action items\n- Lena: I'll order the flags.\n- I'll pay the band.\n\n"


@pytest.mark.parametrize("write", [samples.log, samples.otter, headed("[00:00:03] {who}: {text}\n")])
@pytest.mark.parametrize("shape", [SUMMARY + "{}", SUMMARY + "Transcript\n{}", "{}\n" + SUMMARY])
def test_a_summary_is_not_speech(write, shape):
    assert said(shape.format(write(TURNS))) == TURNS


@pytest.mark.parametrize(
    ("heading", "note"),
    [
        ("May 13, 2026", "gives its day but not its time"),
        ("Opening night, 13 May 2026", "2026-05-13 00:00 UTC is assumed (from its title)"),
        ("Exported 2026-05-01", "when the file was last changed"),
        ("03/05/2026", "Its date 03/05/2026 could have the day or the month first"),
    ],
)
def test_a_start_that_the_heading_leaves_open_is_announced(desk, heading, note):
    assert note in desk.take(f"{heading}\n\n{samples.log(TURNS)}", started_at=None).notes[0]


def test_a_clock_with_no_date_counts_on_the_day_of_the_file(desk):
    path = desk.write(stamped("[{who}] 08:15:00\n{text}\n"))
    os.utime(path, (samples.START.timestamp(),) * 2)
    desk.take_path(path, started_at=None)
    assert to_the_minute(desk.only_item().due_at) == datetime(2026, 5, 12, 10, 15, tzinfo=UTC)


def test_an_abbreviation_that_several_zones_share_is_the_users_own(desk):
    desk.settings = Settings(timezone="Asia/Kolkata")
    desk.take(samples.log(TURNS), "Opening night - 2026_05_13 14_03 IST.txt", started_at=None)
    assert desk.only_item().created_at.astimezone(UTC) == datetime(2026, 5, 13, 8, 33, tzinfo=UTC)


def test_a_title_above_a_notes_only_time_is_no_speaker():
    assert said(f"Voice Memo\n\n0:03\n{ANSWER}") == [("", ANSWER)]


def test_a_row_of_a_cue_may_look_like_a_time():
    cue = "WEBVTT\n\n00:01.000 --> 00:02.000\nKofi: We open at\n10:30:00.\n"
    assert said(cue) == [("Kofi", "We open at 10:30:00.")]


def test_a_slack_channel_keeps_its_name_though_the_archive_does_not_flag_it_as_utf_8(desk):
    day = json.dumps([samples.message("U1", 0, "I'll send the menu.")])
    files = {
        "users.json": json.dumps([{"id": "U1", "real_name": ME}]),
        "channels.json": json.dumps([{"id": "C1", "name": "café"}]),
        "cafXX/2026-05-12.json": day,
    }
    desk.take(zipped(files).replace(b"cafXX", "café".encode()), "export.zip")
    found = desk.only_item()
    assert found.conversation.title == "#café"
    assert cite(desk.store, found.id).lines[0].file.endswith("café/2026-05-12.json")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("好的，我周五上午把座位表发给你。", "gbk"), ("I’ll post the chart to you on Friday.", "mac_roman")],
)
def test_a_promise_is_found_in_an_older_encoding(desk, text, encoding):
    assert desk.take(f"Kofi: Hello.\nInes: {text}\n".encode(encoding)).yours == 1


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Ines: Iâ€™ll post the chart.", "garbled"),
        ("Ines: The café is shut.".encode("cp1252"), "encoding had to be guessed"),
        ("Ines: Θα σου στείλω το σχέδιο αύριο το πρωί.", "a language that is not read"),
        ("Ines: Ik stuur je morgen het plan, maar het is nog niet klaar.", "a language that is not read"),
    ],
)
def test_a_file_that_was_not_understood_says_so(desk, content, note):
    (only,) = desk.take(content, me="Ines").notes
    assert note in only


def test_a_file_that_was_understood_and_holds_no_promise_has_nothing_to_add(desk):
    assert desk.take("Ines: The café is shut.", me="Ines").notes == []


def test_captions_that_cross_midnight_go_on_counting():
    text = "[Kofi] 23:59:30\nHello.\n\n[Lena] 00:00:30\nHi."
    assert [timedelta(seconds=line.start) for line in lines_of(text)] == [timedelta(), timedelta(minutes=1)]
