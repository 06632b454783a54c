"""The daemon's use of a language model, against a scripted endpoint."""

import json

import pytest

from tests.support import wait_for

PROMISE = "I'll look into the refund and get back to you."


def says(**answer):
    message = {"role": "assistant", "content": json.dumps(answer)}
    return 200, {"choices": [{"index": 0, "finish_reason": "stop", "message": message}]}


@pytest.fixture
def judged(installation, receiver):
    def start(**settings):
        installation.configure(classifierModel="small", classifierBaseUrl=receiver.url, **settings)
        installation.start()
        return installation

    return start


def test_by_default_no_model_is_asked(judged, receiver):
    home = judged()
    home.turn(PROMISE)
    home.stop()
    assert (home.oaths()[0]["status"], receiver.requests) == ("pending", [])


def test_it_sees_only_candidates_and_its_verdict_and_estimate_apply(judged, receiver):
    receiver.script(
        says(is_promise=False, text=None, delay_seconds=None),
        says(is_promise=True, text=None, delay_seconds=0.1),
    )
    home = judged(llmConfirm=True)
    home.turn("Paris is the capital of France.")
    home.turn(PROMISE)
    home.wait_for_oath("false_positive")
    home.turn(PROMISE, "c2")
    home.wait_for_oath("queued", "c2")
    assert len(receiver.requests) == 2


def test_a_model_that_hangs_does_not_hold_up_the_hook(judged, receiver):
    receiver.script("hang")
    home = judged(llmConfirm=True)
    home.turn(PROMISE)
    receiver.wait_for_requests(1)
    home.turn(PROMISE, "c2")
    assert [oath["status"] for oath in home.oaths()] == ["pending"] * 2
    receiver.released.set()


def test_a_refusal_is_one_error_and_a_cool_down_while_the_local_rules_go_on(judged, receiver):
    receiver.script((401, {"error": {"message": "bad key"}}))
    home = judged(llmConfirm=True, defaultDelaySeconds=0.1)
    for name in ("c1", "c2", "c3"):
        home.turn(PROMISE, name)
        home.wait_for_oath("queued", name)
    [error] = home.status()["errors"]
    assert (error["count"], len(receiver.requests)) == (1, 1)


def test_dedup_asks_only_when_an_oath_is_open_and_merges_a_paraphrase(judged, receiver):
    receiver.script(says(same_as=1))
    home = judged(llmDedup=True)
    home.turn("I'll check the build status in 10 minutes.")
    assert receiver.requests == []
    [first] = home.oaths()
    home.turn("I'll report whether the pipeline is passing in 20 minutes.")
    wait_for(lambda: receiver.requests and len(home.oaths()) == 1, "the two to be merged")
    [merged] = home.oaths()
    assert merged["id"] == first["id"] and "20 minutes" in merged["promise"]


def test_a_model_on_loopback_is_never_reached_through_the_proxy(judged, installation, receiver):
    installation.env["HTTP_PROXY"] = "http://127.0.0.1:1"
    receiver.script(says(is_promise=False, text=None, delay_seconds=None))
    judged(llmConfirm=True).turn(PROMISE)
    installation.wait_for_oath("false_positive")
    assert len(receiver.requests) == 1
