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
        "We'll need to fix the roof one day.",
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


@pytest.mark.parametrize(
    "line",
    [
        "Let me share my other screen.",
        "I will present the menu, then I will pause for questions.",
        "I'll tell you that the cellar floods in spring.",
        "It's so close to ten that I'm going to call it ten crates.",
        "I'll quickly walk you through the lease.",
        "I'll hand it over to Lena.",
        "I'll give it two more minutes.",
        "I'll drop the link to the menu in the chat.",
        "Let me check the calendar real quick.",
        "I'll open the door now.",
        "And I will also…",
        "Let me share the floor plan.",
        "Hang on, let me check…",
        "I'll pass the microphone to Lena.",
        "I can give an update on the lease.",
        "I'll wrap up the meeting.",
        "I'll very quickly mention the rent.",
        "I'll suggest we take the lease first.",
        "And I will send the…",
    ],
)
def test_what_is_over_when_the_meeting_is_is_no_commitment(line):
    assert promises(line) == []


@pytest.mark.parametrize(
    "line",
    [
        "I'll present the menu to the owners on Friday.",
        "I'll put the link in the chat after the call.",
        "I'll explain it by email.",
        "I'll hand it over to the printer.",
        "I'll call it off.",
        "I'll keep the ladder for now.",
        "I'll share the menu with the owners.",
        "Let me share the floor plan with the builder.",
        "I'll give an update on Friday.",
    ],
)
def test_the_same_words_about_something_later_are_one(line):
    assert len(promises(line)) == 1


def descriptions(desk, turns, write=zoom):
    desk.take(write(turns))
    return sorted(each.description for each in desk.items())


@pytest.mark.parametrize("write", [zoom, log])
def test_errands_that_are_done_on_the_spot_are_not_owed(desk, write):
    turns = [
        (ME, "I'll order the flags."),
        (KOFI, "It's dark in here, and I have no pen."),
        (ME, "I'll get you a pen."),
        (KOFI, "And the lamp?"),
        (ME, "Sure, I'll fix the lamp."),
        (ME, "There, it's on. And here's your pen."),
    ]
    assert descriptions(desk, turns, write) == ["I'll order the flags."]


@pytest.mark.parametrize(
    "turns",
    [
        [(ME, "I'll send the menu."), (KOFI, "There you go.")],
        [(ME, "I'll send the menu tomorrow."), (KOFI, "Fine."), (ME, "There you go.")],
        [(ME, "I'll send the menu."), (KOFI, "Fine."), (ME, "Here's the lease.")],
        [(ME, "I'll send the menu."), *[(KOFI, "So."), ("Lena", "Yes.")] * 2, (ME, "There you go.")],
    ],
)
def test_an_errand_stays_unless_its_speaker_says_at_once_that_it_is_done(desk, turns):
    assert descriptions(desk, turns) == [turns[0][1]]


def meeting(first, close, last_word="That is all for today."):
    return [
        (KOFI, "Where do we stand?"),
        (ME, first),
        ("Lena", "Good."),
        (KOFI, "Good."),
        ("Lena", last_word),
        (ME, close),
    ]


@pytest.mark.parametrize(
    "close",
    [
        "So I'll send you the seating chart on Friday.",
        "Like I said, I'll get the chart over to Kofi by Friday.",
        "Okay, I'm going to email the seating chart on Friday.",
    ],
)
def test_a_promise_that_is_repeated_at_the_close_is_listed_once_with_its_deadline(desk, close):
    desk.take(zoom(meeting("I'll send you the seating chart.", close)))
    found = desk.only_item()
    assert (found.description, found.attribution.names) == ("I'll send you the seating chart.", [KOFI])
    assert found.due_at.date() == date(2026, 5, 15)


@pytest.mark.parametrize(
    "turns",
    [
        meeting("I'll send Omar the chart.", "I'll send Yuki the chart."),
        meeting("I'll send the chart.", "I'll check the chart."),
        meeting("I'll send part 1.", "I'll send part 2."),
        meeting("I'll send the chart tomorrow.", "I'll send the chart on Friday."),
        meeting("I'll send you the chart.", "Lena, I'll send you the chart."),
        meeting("I'll send you the chart.", "I'll send you the chart.", "Could you copy me in?"),
    ],
)
def test_a_promise_of_something_else_or_to_someone_else_is_another(desk, turns):
    assert len(descriptions(desk, turns)) == 2


def test_the_same_words_on_another_day_of_a_chat_are_another_promise(desk):
    assert (
        desk.take("".join(f"2026-05-{day} 09:00 {ME}: I'll pay the baker.\n" for day in (11, 13))).yours == 2
    )


def test_an_answer_in_a_chat_may_come_long_after_its_request(desk):
    desk.take(f"2026-05-12 09:00 {ASK[0]}: {ASK[1]}\n2026-05-12 11:30 {ME}: Sure, I'll do that.")
    assert (desk.only_item().due_at.date(), desk.only_item().attribution.names) == (date(2026, 5, 14), [KOFI])


@pytest.mark.parametrize(
    ("promise", "expected"),
    [
        ("Tom, I'll get you the keys.", ["Tom Okafor"]),
        ("Okay, and Tom, I'll get you the keys.", ["Tom Okafor"]),
        ("I'll get you the keys, Tom.", ["Tom Okafor"]),
        ("@tom I'll get you the keys.", ["Tom Okafor"]),
        ("Omar, I'll get you the keys.", []),
        ("Lena, I'll get you the keys.", []),
        ("Gotcha, I'll get you the keys.", [KOFI]),
        ("Like Tom, I'll bring a key.", [KOFI]),
        ("Tom, Kofi and I will bring the keys.", [KOFI]),
    ],
)
def test_a_promise_is_made_to_the_speaker_whom_it_addresses(desk, promise, expected):
    hello = [(who, "Hello.") for who in ("Tom Okafor", "Lena Vogt", "Lena Roth", ME, KOFI)]
    desk.take(zoom([*hello, (ME, promise)]))
    assert desk.only_item().attribution.names == expected


def test_a_private_message_in_zooms_chat_is_made_to_its_recipient(desk):
    routes = [("Lena to Everyone", "Hi."), (f"{ME} to Everyone", "Hi."), (f"{KOFI} to Everyone", "Hi.")]
    routes.append((f"{ME} to Lena(Direct Message)", "I'll bring your scarf."))
    desk.take("".join(f"09:00:0{n} From {route}:\n\t{text}\n" for n, (route, text) in enumerate(routes)))
    assert desk.only_item().attribution.names == ["Lena"]
