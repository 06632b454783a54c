from datetime import UTC, date, datetime

import pytest

from oathkeeper.commitments.speech import find_promises
from oathkeeper.config import Settings
from tests.unit.commitments.samples import KOFI, ME, START, log, zoom


def promises(line, **settings):
    return find_promises(line, Settings(**settings), lambda place: START)


@pytest.mark.parametrize(
    "line",
    [
        "I'll send the menu.",
        "I’ll repaint the sign",
        "so um i'll - i'll uh talk to the landlord .",
        "Kofi and I will walk through the lease.",
        "I'm going to draft the invitation.",
        "I can get you the keys tomorrow.",
        "Let me check with the landlord.",
        "We'll send over the contract.",
        "I need to email the florist tonight.",
        "I promise to return the ladder.",
        "I'll have the numbers for you by Monday.",
        "I'll be sending the photos.",
        "Will do.",
        "Leave it with me.",
        "will send it after lunch",
        "I owe you a coffee.",
        "I'll have the draft Friday.",
        "Like I said, I'll send the menu.",
        "I'll send the menu tomorrow, does that work?",
        "I'm sending you the invoice tomorrow.",
        "I should have it to you by Thursday.",
        "ill send it tonight",
        "If the printer works, I'll bring the flyers.",
        "I'll send the menu, okay?",
        "我明天把报告发给你。",
    ],
)
def test_a_promise_is_found(line):
    assert len(promises(line)) == 1


@pytest.mark.parametrize(
    "line",
    [
        "I sent the menu.",
        "I won't send the menu.",
        "I will not sign that.",
        "I don't think I'll make the trip.",
        "Do you think I'll get the permit?",
        "She said I'll get a refund.",
        'The note reads "I\'ll pay the rent on Friday".',
        "Sometimes I'll walk to work.",
        "I'll be honest, it is ugly.",
        "I'll be on holiday next week.",
        "I'll bet it rains.",
        "I'll share my screen.",
        "I'll go first.",
        "Okay, I'll talk to you later.",
        "We'll see.",
        "I'll have more time in June.",
        "I'm calling from the train.",
        "I can hear you.",
        "Let me know what you think.",
        "Kofi will send the menu.",
        "Will you send the menu?",
        "We worked on it.",
        "and then I'll",
        "Sure.",
    ],
)
def test_other_talk_is_no_promise(line):
    assert promises(line) == []


def test_ums_and_restarts_are_left_out_of_the_description():
    (found,) = promises("Um, I'll, I'll se- send the \"Spring menu\" file to kofi kofi@example.org.")
    assert found.text == 'I\'ll send the "Spring menu" file to kofi kofi@example.org.'


def test_two_promises_in_a_sentence_each_have_their_own_time():
    found = promises("I'll send the menu tomorrow, and I'll call the florist on Friday.")
    assert [each.due_at.day for each in found] == [13, 15]


def test_a_promise_deep_in_captions_without_punctuation_leads_its_description():
    (found,) = promises("and so it went on " * 20 + "i'll send the menu tomorrow")
    assert found.text == "i'll send the menu tomorrow"


def test_the_users_own_phrases_count():
    assert promises("Eu mando amanhã.", phrases={"eu mando": 3})


ASK = (KOFI, "Morning. Could you send me the seating chart by Thursday?")


@pytest.mark.parametrize("write", [zoom, log])
@pytest.mark.parametrize(
    "answer", ["Sure, I'll do that.", "Yes. I'll send it over.", "Will do", "Sure thing!"]
)
def test_an_answer_takes_its_task_and_its_time_from_the_request(desk, write, answer):
    desk.take(write([("Lena", "Hello."), (ME, "Hello."), ASK, (ME, answer)]))
    found = desk.only_item()
    assert found.description.startswith("Could you send me the seating chart by Thursday? — ")
    assert (found.due_at.date(), found.attribution.names) == (date(2026, 5, 14), [KOFI])


def test_the_answers_own_time_wins(desk):
    desk.take(zoom([ASK, (ME, "I'll try to do that on Friday.")]))
    assert (desk.only_item().due_at.day, desk.only_item().due_certainty) == (15, "tentative")


def test_a_promise_with_its_own_task_borrows_nothing(desk):
    desk.take(zoom([ASK, (ME, "I'll fix the sign and paint it.")]))
    found = desk.only_item()
    assert (found.description, found.excerpt, found.due_at) == ("I'll fix the sign and paint it.",) * 2 + (
        None,
    )


def test_yes_to_a_question_that_asks_no_errand_is_no_promise(desk):
    assert desk.take(zoom([(KOFI, "Can you hear me?"), (ME, "Yes.")])).yours == 0


def test_a_due_time_counts_from_when_the_words_were_said(desk):
    desk.take(f"WEBVTT\n\n01:30:00.000 --> 01:30:04.000\n{ME}: I'll call the florist in 20 minutes.")
    assert desk.only_item().due_at == datetime(2026, 5, 12, 10, 50, tzinfo=UTC)


def test_saying_the_same_thing_twice_makes_one_commitment(desk):
    assert desk.take(log([(KOFI, "Right."), (ME, "I'll send the menu.")] * 2)).yours == 1


def test_what_someone_promised_a_third_person_is_only_likely_owed_to_the_user(desk):
    lines = [(ME, "Who has the keys?"), (KOFI, "I'll bring the keys."), ("Lena", "I'll bring the van.")]
    desk.take(zoom(lines))
    assert {group.name: group.likely for group in desk.read(direction="owed_to_me").people} == {
        KOFI: False,
        "Lena": True,
    }


def test_an_untimed_remark_lends_its_subject_but_not_its_speaker_or_its_time(desk):
    desk.take(log([("Lena", "Hello."), (KOFI, "The sign fell down on Friday."), (ME, "I'll fix it.")]))
    found = desk.only_item()
    assert found.description == "The sign fell down on Friday. — I'll fix it."
    assert (found.attribution.names, found.due_at) == ([], None)


def test_words_that_only_sound_like_a_stumble_stay():
    line = "I'll call Li Li at the ER on five five five."
    assert promises(line)[0].text == line


def test_a_restarted_phrase_is_said_once():
    assert promises("I'll pick up, pick up the keys.")[0].text == "I'll pick up the keys."
