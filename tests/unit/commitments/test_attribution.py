import pytest

from tests.unit.commitments.samples import conversation, item, segment

NOBODY = ([], "unattributed")
# Two more people elsewhere in the conversation keep the one-other-person rule out of the way.
CROWD = [segment("Omar", 9000), segment("Yuki", 9010)]


def promise(start=100, **more):
    return segment(None, start, "You will have it.", id="cited", **more)


def attribute(desk, segments, action=None, **more):
    desk.omi(conversation(segments, [action or item()], **more))
    found = desk.only_item().attribution
    assert found.likely == (found.basis == "conversation")
    return found.names, found.basis


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        pytest.param([segment("Kofi", 95)], (["Kofi"], "speaker"), id="the asker"),
        pytest.param([segment("Kofi", 90), segment(None, 95)], (["Kofi"], "speaker"), id="two lines back"),
        pytest.param(
            [segment("Lena", 90), segment("Kofi", 95)], (["Lena", "Kofi"], "speakers"), id="in order"
        ),
        pytest.param(
            [segment("Kofi", 85), segment(None, 90), segment(None, 95)], NOBODY, id="three lines back"
        ),
        pytest.param([segment("Kofi", 5, end=10)], (["Kofi"], "speaker"), id="90 seconds"),
        pytest.param([segment("Kofi", 5, end=9.9)], NOBODY, id="over 90 seconds"),
        pytest.param([segment("Kofi", 95, end=105)], (["Kofi"], "speaker"), id="5 seconds of overlap"),
        pytest.param([segment("Kofi", 95, end=105.1)], NOBODY, id="more overlap"),
        pytest.param([segment("Kofi", 100, end=101)], NOBODY, id="the same start"),
        pytest.param([segment("Kofi", None)], NOBODY, id="no timing"),
        pytest.param([segment("Kofi", 90), segment(None, None)], NOBODY, id="behind a line with no timing"),
        pytest.param([segment("Kofi", 2400)], NOBODY, id="a clock that runs backwards"),
        pytest.param([segment("Kofi", 90), segment("", 95)], NOBODY, id="partly untagged"),
        pytest.param([segment("", 90), segment("Kofi", 95)], NOBODY, id="untagged first"),
    ],
)
def test_the_look_back_names_only_who_was_in_the_exchange(desk, before, expected):
    assert attribute(desk, [*before, promise(), *CROWD]) == expected


def test_a_person_on_a_cited_line_is_named_with_their_id(desk):
    desk.omi(conversation([segment("Kofi", None, id="cited"), promise(None) | {"id": "x"}, *CROWD], [item()]))
    assert desk.only_item().attribution.model_dump() == {
        "names": ["Kofi"],
        "person_ids": ["p-kofi"],
        "basis": "speaker",
        "likely": False,
    }


def test_a_note_to_self_long_after_a_goodbye_is_only_likely(desk):
    assert attribute(desk, [segment("Kofi", 0, "Bye!"), promise(1800)]) == (["Kofi"], "conversation")


@pytest.mark.parametrize("label", ["SPEAKER_0", "SPEAKER_00", "SPEAKER_01", "SPEAKER_07"])
@pytest.mark.parametrize("tagged", [["Kofi"], ["Kofi", "Lena"]])
def test_a_tag_says_nothing_of_other_lines_with_the_same_label(desk, label, tagged):
    earlier = [segment(who, -900, speaker=label) for who in tagged]
    assert attribute(desk, [*earlier, segment("", 95, speaker=label), promise()]) == NOBODY


def test_a_line_that_is_tagged_is_plain_whatever_shares_its_label(desk):
    assert attribute(desk, [segment("", -900), segment("Kofi", 95), promise()]) == (["Kofi"], "speaker")


def test_an_untagged_voice_anywhere_blocks_the_one_other_person(desk):
    assert attribute(desk, [segment("Kofi", -900), promise(), segment("", 900)]) == NOBODY


@pytest.mark.parametrize(
    "name",
    [
        "Speaker 0",
        "Speaker A",
        "Unknown speaker",
        "Others",
        "You",
        "User",
        "kofi@example.org",
        "+44 7700 900123",
    ],
)
def test_a_placeholder_or_an_address_names_nobody(desk, name):
    assert attribute(desk, [segment(name, 95), promise()]) == NOBODY


def test_a_person_id_takes_its_name_from_any_of_its_lines(desk):
    segments = [segment("Kofi", -900), segment("", 95, person_id="p-kofi"), promise()]
    assert attribute(desk, segments) == (["Kofi"], "speaker")


def roster(*people):
    return {"external_data": {"calendar_meeting_context": {"participants": list(people)}}}


def test_someone_unnamed_on_the_roster_blocks_the_one_other_person(desk):
    assert attribute(desk, [segment("Kofi", -900), promise()], **roster({"email": "x@example.org"})) == NOBODY


def test_a_roster_names_nobody(desk):
    assert attribute(desk, [promise()], **roster({"name": "Kofi"})) == NOBODY


def test_the_owners_name_is_not_who_it_is_owed_to(desk):
    assert attribute(desk, [promise()], item(owner_name="Kofi")) == NOBODY


def test_cited_ids_that_are_not_there_fall_through_to_the_one_other_person(desk):
    assert attribute(desk, [segment("Kofi", 95), promise()], item(cites=["gone"])) == (
        ["Kofi"],
        "conversation",
    )
    assert desk.only_item().excerpt is None


def test_lines_are_linked_by_id_and_never_by_their_words(desk):
    action = item("You will have it.", cites=[])
    assert attribute(desk, [segment("Kofi", 95), promise(), *CROWD], action) == NOBODY


def test_provenance_comes_before_the_summarys_own_lines(desk):
    segments = [segment("Lena", -900, id="first"), segment("Kofi", 95), promise()]
    action = item(provenance=[{"transcript_segment_ids": ["first"]}])
    assert attribute(desk, segments, action) == (["Lena"], "speaker")


@pytest.mark.parametrize("state", ["discarded", "deleted", "is_locked"])
def test_an_item_of_a_withheld_conversation_is_listed_with_no_person_and_no_words(desk, state):
    assert attribute(desk, [segment("Kofi", 95), promise()], **{state: True}) == NOBODY
    assert desk.only_item().excerpt is None
