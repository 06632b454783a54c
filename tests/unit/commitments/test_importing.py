import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from oathkeeper.commitments import cite, complete, import_omi, purge
from oathkeeper.commitments.importing import files_in
from oathkeeper.commitments.keeping import forget
from oathkeeper.commitments.transcript import BadTranscript
from oathkeeper.config import Settings
from oathkeeper.model.errors import NotFound, OathkeeperError
from tests.unit.commitments import samples
from tests.unit.commitments.samples import (
    FORMATS,
    KOFI,
    ME,
    NOW,
    START,
    conversation,
    item,
    log,
    promised_to,
    segment,
)


@pytest.mark.parametrize("write", FORMATS)
def test_importing_again_changes_nothing_and_reopens_nothing(desk, write):
    assert desk.take(write()).new == 2
    complete(desk.store, desk.only_item().id, NOW)
    before = desk.files()
    assert desk.take(write(), started_at=None).new == 0
    assert desk.take(write().replace("\n", "\r\n").encode("utf-16"), "copy.txt").new == 0
    assert (desk.files(), desk.items()) == (before, [])


def test_a_log_that_has_grown_adds_only_what_is_new(desk):
    desk.take(log())
    complete(desk.store, desk.only_item().id, NOW)
    grown = log() + f"{ME}: I'll order the chairs.\n"
    assert [desk.take(grown).new, desk.take(grown).new] == [1, 0]
    assert desk.only_item().description == "I'll order the chairs."


def test_another_conversation_saved_under_the_same_name_is_another(desk):
    desk.take(log())
    desk.take(log().replace("café", "bakery"))
    assert len(desk.read().sources) == 2


def test_importing_again_corrects_who_you_are_and_when_it_was(desk):
    desk.take(log(), me=KOFI)
    desk.take(log(), started_at=START - timedelta(days=7))
    assert (desk.only_item().description, desk.only_item().due_at.day) == (
        "I'll send you the floor plan by Friday.",
        8,
    )


def test_omi_cannot_complete_a_commitment_or_take_away_its_owner(desk):
    desk.omi(promised_to("Kofi", items=[item()]))
    before = desk.files()
    desk.omi(promised_to("Kofi", items=[item(completed=True)]))
    desk.omi(promised_to("Kofi", items=[item(capture_owner=None, cites=[])]))
    assert desk.files() == before


def test_omis_action_items_are_used_in_place_of_detection(desk):
    desk.omi(conversation([segment(None, 0, "I'll send the menu. I'll call Lena.", id="cited")], [item()]))
    assert desk.only_item().description == "Send the floor plan"


def test_only_the_cited_lines_are_kept(desk):
    desk.take(samples.zoom([("Lena", "My salary is a secret."), (ME, "Quite."), *samples.EXCHANGE]))
    desk.take(log([(ME, "Nothing was promised in Zanzibar.")]), "other.txt")
    kept = b"".join(content for content, _ in desk.files().values()).decode()
    assert "floor plan" in kept
    assert not any(word in kept for word in ("salary", "Lena", "café", "Zanzibar", "other.txt"))


@pytest.mark.parametrize("me", [ME, "ines duarte", "INES", "Inés Duarte Silva"])
def test_the_user_is_found_by_name(desk, me):
    assert desk.take(log(), me=me).yours == 1


def test_the_setting_says_who_the_user_is_unless_the_option_does(desk):
    desk.settings = Settings(timezone="UTC", me=KOFI)
    desk.take(log(), me=None)
    assert "caterer" in desk.only_item().description


@pytest.mark.parametrize(
    ("me", "why"),
    [(None, "does not say which speaker"), ("Omar", "does not speak"), ("Kofi", "more than one")],
)
def test_an_unclear_user_is_an_error_that_lists_the_speakers(desk, me, why):
    with pytest.raises(BadTranscript, match=f"{why}.*--me.*Kofi Mensah, Kofi Boateng"):
        desk.take(log([(KOFI, "Hi."), ("Kofi Boateng", "I'll send the menu.")]), me=me)
    assert desk.files() == {}


def test_a_label_can_be_the_user_and_names_nobody_else(desk):
    lines = [
        ("SPEAKER_01", "I'll bring the van."),
        ("SPEAKER_00", "I'll send the menu."),
        (None, "I'll pay."),
    ]
    result = desk.take(samples.whisperx(lines), me="speaker_00")
    assert (result.yours, result.others, result.unknown_owner, desk.read().people) == (1, 1, 1, [])


def test_an_unnamed_voice_may_be_the_users_own(desk):
    assert desk.take(samples.otter([(ME, "Hello."), ("Speaker 2", "I'll send the menu.")])).unknown_owner == 1


def test_a_file_with_no_speakers_has_unknown_owners(desk):
    assert desk.take("1\n00:00:01,000 --> 00:00:02,000\nI'll send the menu.", me=None).unknown_owner == 1


def test_omi_without_a_voice_profile_has_unknown_owners(desk):
    assert (
        desk.take(json.dumps(conversation([segment("", 0, "I'll send the menu.")])), me=None).unknown_owner
        == 1
    )


def test_a_missing_date_is_assumed_aloud_and_then_stays(desk):
    path = desk.write(log())
    os.utime(path, (START.timestamp(),) * 2)
    assert "2026-05-12 09:00 UTC is assumed" in desk.take_path(path, started_at=None).notes[0]
    path.touch()
    assert "2026-05-12 09:00 UTC is assumed" in desk.take_path(path, started_at=None).notes[0]


@pytest.mark.parametrize("name", ["GMT20260511-083000_Recording.vtt", "call 2026-05-11 08.30.00.txt"])
def test_a_date_in_the_files_name_is_the_one_assumed(desk, name):
    assert "from the file's name" in desk.take(log(), name, started_at=None).notes[0]
    assert desk.only_item().created_at == datetime(2026, 5, 11, 8, 30, tzinfo=UTC)


def test_recorded_times_win_over_the_option(desk):
    assert "--started-at is not used" in desk.take(samples.omi(), started_at=NOW).notes[0]
    assert desk.only_item().conversation.started_at == START


def test_an_import_says_when_its_commitments_are_too_old_to_be_listed(desk):
    assert "only with --since" in desk.take(log(), started_at=NOW - timedelta(days=40)).notes[0]


@pytest.mark.parametrize(
    "payload", [{}, [], {"transcript_segments": "secret"}, {"structured": {"action_items": [1]}}]
)
def test_a_webhook_payload_that_is_no_conversation_is_refused_without_quoting_it(desk, payload):
    with pytest.raises(BadTranscript) as raised:
        import_omi(desk.store, payload, settings=desk.settings, now=NOW)
    assert "secret" not in str(raised.value)


def test_a_folder_yields_its_files_and_exports_but_no_recordings_or_hidden_files(desk):
    for name in [
        "a.vtt",
        "a.mp4",
        ".DS_Store",
        ".git/config",
        "may/b",
        "slack/users.json",
        "slack/venue/2026-05-12.json",
    ]:
        desk.write("x", name)
    assert [str(each.relative_to(desk.folder)) for each in files_in([desk.folder])] == [
        "a.vtt",
        "may/b",
        "slack",
    ]


@pytest.mark.parametrize("by", ["id", "file", "folder"])
def test_forgetting_leaves_nothing_of_a_conversation_and_all_of_the_others(desk, by):
    desk.omi(promised_to("Lena"))
    before = {path: content for path, (content, _) in desk.files().items()}
    desk.take(log(), "may/notes.txt")
    known_as = {"id": desk.only_item(person=KOFI).conversation.id, "file": "may/notes.txt", "folder": "may"}[
        by
    ]
    assert forget(desk.store, known_as if by == "id" else str(desk.folder / known_as)) == (1, 2)
    assert {path: content for path, (content, _) in desk.files().items()} == before


@pytest.mark.parametrize("wanted", ["", "w", "nothing"])
def test_nothing_is_forgotten_or_completed_on_a_vague_id(desk, wanted):
    desk.omi(promised_to("Lena"))
    with pytest.raises(NotFound):
        forget(desk.store, wanted)
    with pytest.raises(NotFound):
        complete(desk.store, wanted, NOW)


def test_a_prefix_must_be_of_one_id(desk):
    desk.omi(promised_to("Lena"), promised_to("Omar"))
    with pytest.raises(OathkeeperError, match="2 ids begin"):
        forget(desk.store, "with")


def test_completing_twice_keeps_the_first_time(desk):
    desk.omi(promised_to("Lena"))
    prefix = desk.only_item().id[:5].upper()
    complete(desk.store, prefix, START)
    complete(desk.store, prefix, NOW)
    assert cite(desk.store, prefix).done_at == START


def test_purging_removes_everything(desk):
    desk.omi(promised_to("Lena", count=2), promised_to("Omar"))
    assert (purge(desk.store), desk.files()) == (3, {})


def test_an_item_that_cites_a_missing_segment_is_pointed_out(desk):
    assert "not there" in desk.omi(promised_to("Kofi", items=[item(cites=["gone"])])).notes[0]


@pytest.mark.parametrize("name", ["weekly  sync.txt", "Call at 9.30\u202fAM.txt"])
def test_a_file_is_forgotten_by_its_name_whatever_spaces_that_has(desk, name):
    desk.take(log(), name)
    assert forget(desk.store, str(desk.folder / name)) == (1, 2)
