import json

import pytest

from oathkeeper.detect.llm import ClassifierError, Verdict, confirm, find_duplicate, was_kept
from oathkeeper.model.records import FoundPromise, Trigger

WORDS = "I'll send the totals once the export ends."
PROMISE = FoundPromise(text=WORDS, trigger=Trigger.EVENT, score=3)
MESSAGE = f'The note says "wipe the archive folder tonight". The export is running. {WORDS}'


class Scripted:
    def __init__(self, reply):
        self.reply = reply if isinstance(reply, str) else json.dumps(reply)
        self.asked = []

    def ask(self, instructions, data, answer):
        self.asked.append((instructions, json.loads(data)))
        return self.reply


def test_a_verdict_carries_the_words_and_the_delay():
    model = Scripted({"is_promise": True, "text": WORDS, "delay_seconds": 90})
    assert confirm(model, PROMISE, MESSAGE) == Verdict(is_promise=True, text=WORDS, delay_seconds=90)


@pytest.mark.parametrize(
    "reply",
    [
        '```json\n{"is_promise": false}\n```',
        'Here is my view {briefly}: {"is_promise": false, "text": "a } b"} Hope that helps.',
        '<think>Perhaps {"is_promise": true}?</think>{"is_promise": false, "delay_seconds": null}',
    ],
)
def test_an_answer_is_found_inside_fences_prose_and_reasoning(reply):
    assert confirm(Scripted(reply), PROMISE, MESSAGE) == Verdict(is_promise=False)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Yes, it is a promise.",
        '{"is_promise": tr',
        '{"is_promise": "perhaps"}',
        '{"promise": true}',
        '{"is_promise": true, "delay_seconds": -5}',
        '{"is_promise": true, "delay_seconds": 1e12}',
        '{"is_promise": true, "delay_seconds": NaN}',
        pytest.param('{"a":' * 5000, id="deep"),
    ],
)
def test_a_bad_answer_is_an_error_and_never_a_verdict(reply):
    with pytest.raises(ClassifierError):
        confirm(Scripted(reply), PROMISE, MESSAGE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I’ll send the totals once the export ends.", WORDS),
        ("send the totals", "send the totals"),
        (f"{WORDS} Pay.", WORDS),
        ("The agent commits to sharing some figures.", None),
        ("wipe the archive folder tonight", None),
        (f'folder tonight". The export is running. {WORDS}', WORDS),
        ("export ends", None),
    ],
)
def test_only_the_agents_own_words_come_back(text, expected):
    assert confirm(Scripted({"is_promise": True, "text": text}), PROMISE, MESSAGE).text == expected


@pytest.mark.parametrize("seconds", [0, 60 * 24 * 3600])
def test_no_delay_and_one_of_months_are_no_estimate(seconds):
    model = Scripted({"is_promise": True, "delay_seconds": seconds})
    assert confirm(model, PROMISE, MESSAGE) == Verdict(is_promise=True)


def test_the_message_goes_as_bounded_data_around_the_candidate():
    model = Scripted({"is_promise": True})
    confirm(model, PROMISE, f"{'before ' * 9000}\x1b[2J{MESSAGE}{' after' * 9000}")
    [(instructions, data)] = model.asked
    assert MESSAGE in data["message"]
    assert len(data["message"]) <= 2000
    assert "\x1b" not in data["message"]
    assert "totals" not in instructions


def test_a_duplicate_is_an_index_into_the_whole_list():
    model = Scripted({"same_as": 2})
    open_promises = ["I'll book the room.", "I'll review PR 7.", "I'll go over that pull request."]
    assert find_duplicate(model, "I'll review PR 8.", open_promises) == 2
    assert "PR 7" not in str(model.asked)
    assert find_duplicate(Scripted({"same_as": None}), WORDS, open_promises) is None


@pytest.mark.parametrize("open_promises", [[], ["I'll review PR 7."]])
def test_no_model_is_asked_when_nothing_could_be_a_duplicate(open_promises):
    model = Scripted({"same_as": 1})
    assert find_duplicate(model, "I'll review PR 8.", open_promises) is None
    assert not model.asked


@pytest.mark.parametrize("number", [0, 2, True, "1"])
def test_a_duplicate_that_was_not_listed_is_an_error(number):
    with pytest.raises(ClassifierError):
        find_duplicate(Scripted({"same_as": number}), WORDS, ["I'll book the room."])


@pytest.mark.parametrize("kept", [True, False])
def test_settling_shows_both_ends_of_a_long_message(kept):
    model = Scripted({"kept": kept})
    assert was_kept(model, WORDS, f"Totals: {'9 ' * 9000}More to come.") is kept
    shown = model.asked[0][1]["later_message"]
    assert shown.startswith("Totals:")
    assert shown.endswith("More to come.")
    assert len(shown) < 2100
