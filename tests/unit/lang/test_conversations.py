"""An oath's whole life in each language, from the promise to its end."""

from pathlib import Path

import pytest

from oathkeeper.detect.llm import Verdict
from oathkeeper.lang.language import read_toml
from oathkeeper.model.events import Replied
from oathkeeper.policy import verdicts
from tests.support.world import World

SAID = read_toml(Path(__file__).with_name("conversations.toml"))


def each(kind):
    return pytest.mark.parametrize(
        ("code", "text"), [(code, text) for code in SAID for text in SAID[code][kind]]
    )


def promised(code):
    world = World()
    world.turn(SAID[code]["promise"], SAID[code]["request"])
    return world


@each("result")
def test_a_result_keeps_the_oath_at_its_due_time(code, text):
    world = promised(code)
    world.answer = Replied(f"[Oath Delivered] {text}")
    world.wait(hours=2)
    assert (world.woken_at, world.statuses) == ([10], ["delivered"])


@each("not_yet")
def test_not_yet_brings_another_wake_in_spite_of_the_marker(code, text):
    world = promised(code)
    answers = iter([text, SAID[code]["result"][0]])
    world.answer = lambda: Replied(f"[Oath Delivered] {next(answers)}")
    world.wait(hours=2)
    assert (len(world.sent), world.statuses[-1]) == (2, "delivered")


@each("calling_off")
def test_the_person_calls_it_off(code, text):
    world = promised(code)
    world.turn("OK.", text)
    world.wait(hours=2)
    assert (world.woken_at, world.statuses) == ([], ["cancelled"])


@each("insisting")
def test_other_words_of_the_person_leave_it_standing(code, text):
    world = promised(code)
    world.turn("OK.", text)
    world.wait(hours=2)
    assert world.woken_at == [10]


def test_an_english_promise_is_called_off_in_the_language_of_the_request():
    world = World()
    world.turn("I'll check the deployment in 10 minutes.", SAID["ko"]["request"])
    assert world.statuses == ["pending"]
    world.turn("OK.", SAID["ko"]["calling_off"][0])
    assert world.statuses == ["cancelled"]


def test_a_language_with_no_pack_falls_due_when_the_model_says():
    world = World(llmConfirm=True, classifierModel="any")
    world.turn("Ik laat het je over een uur weten.")
    with world.edit() as moment:
        verdict = Verdict(is_promise=True, delay_seconds=3600)
        verdicts.judged(world.conversation, world.oath.id, verdict, None, moment)
    world.wait(hours=2)
    assert world.woken_at == [60]
