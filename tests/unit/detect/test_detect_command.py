import io
import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

from oathkeeper.cli import cli

PROMISE = "I'll check it in 10 minutes."


def run(*arguments, stdin=b""):
    return CliRunner().invoke(cli, ["detect", *arguments], input=io.BufferedReader(io.BytesIO(stdin)))


def answers(*rows):
    result = run("--jsonl", stdin="".join(json.dumps(row) + "\n" for row in rows).encode())
    return [json.loads(line) for line in result.stdout.splitlines()], result.exit_code


def configure(**settings):
    home = Path(os.environ["OATHKEEPER_HOME"])
    home.mkdir()
    (home / "config.json").write_text(json.dumps(settings))


def test_it_shows_the_promise_and_its_signals_and_stores_nothing():
    output = run("Started. I'll report when the job ends.").stdout
    for part in (
        "Promise: I'll report when the job ends.",
        "event",
        "when the job ends",
        "+1.5    comes back",
    ):
        assert part in output
    assert not Path(os.environ["OATHKEEPER_HOME"]).exists()


def test_it_says_that_a_language_is_not_read():
    dutch = "Ik laat het je over een uur weten."
    assert "This language is not read" in run(dutch).stderr
    assert not run(PROMISE).stderr
    assert [answer.get("unread") for answer in answers({"text": dutch}, {"text": PROMISE})[0]] == [True, None]


def test_it_says_why_a_near_miss_is_no_promise():
    output = run("Once you approve, I'll get back to you.").stdout
    assert output.startswith("No promise") and "waits for the person" in output


def test_text_may_be_piped_in():
    assert json.loads(run("--json", stdin="五分钟后提醒你。".encode()).stdout)["promise"] is True


def test_each_line_gets_its_answer_in_order():
    first = {"text": f"Sent. {PROMISE}", "now": "2026-07-01T12:00:00Z", "tz": "Asia/Tokyo", "other": 1}
    (timed, plain, event), status = answers(first, {"text": "Fine."}, {"text": "Waiting on the build."})
    [promise] = timed["promises"]
    assert (promise["text"], promise["trigger"], promise["due_at"]) == (
        PROMISE,
        "time",
        "2026-07-01T21:10:00+09:00",
    )
    assert (plain["promise"], plain["score"], plain["promises"]) == (False, 0, [])
    assert event["promises"][0]["due_at"] is None
    assert status == 0


@pytest.mark.parametrize(
    ("zone", "fields", "due_at"),
    [
        (None, {"now": "2026-03-07T12:00:00", "tz": "America/Chicago"}, "2026-03-08T09:00:00-05:00"),
        (None, {"now": "2026-03-07T12:00:00+05:45"}, "2026-03-08T09:00:00+05:45"),
        ("Europe/Oslo", {"now": "2026-03-07T12:00:00Z"}, "2026-03-08T09:00:00+01:00"),
    ],
)
def test_the_zone_is_the_lines_then_the_settings_then_the_offset(zone, fields, due_at):
    configure(timezone=zone)
    [answer], _ = answers({"text": "I'll call you tomorrow at 9am.", **fields})
    assert datetime.fromisoformat(answer["promises"][0]["due_at"]).isoformat() == due_at


@pytest.mark.parametrize(
    "line",
    [
        *(b"{oops", b"", b"[]", b"{}", b'{"text": 3}', b"[" * 100_000),
        *(b'{"text": "", "now": "noon"}', b'{"text": "", "now": 5}', b'{"text": "", "tz": "Mars/Base"}'),
        *(b'{"text": "", "tz": ["UTC"]}', b'{"text": "", "user": 1}', b'{"text": "", "now": "9999-12-31"}'),
    ],
    ids=lambda line: repr(line[:40]),
)
def test_a_bad_line_gets_an_error_and_stops_no_other(line):
    result = run("--jsonl", stdin=line + b"\n" + json.dumps({"text": PROMISE}).encode())
    bad, good = map(json.loads, result.stdout.splitlines())
    assert list(bad) == ["error"] and bad["error"].startswith("Line 1: ")
    assert good["promise"] and result.exit_code == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_are_read(encoding):
    result = run("--jsonl", stdin=('{"text": "五分钟后提醒你。\u2028好"}\r\n' * 2).encode(encoding))
    assert [json.loads(line)["promise"] for line in result.stdout.splitlines()] == [True, True]


def test_a_file_in_a_western_code_page_is_read():
    result = run("--jsonl", stdin='{"text": "I will call the café in 5 minutes."}\n'.encode("cp1252"))
    assert json.loads(result.stdout)["promises"][0]["text"] == "I will call the café in 5 minutes."


def test_each_line_of_what_is_not_text_gets_an_error():
    result = run("--jsonl", stdin=b"\x00\x01\x02\x03\x04\n" * 2)
    assert [list(json.loads(line)) for line in result.stdout.splitlines()] == [["error"]] * 2
    assert result.exit_code == run(stdin=b"\x00\x01\x02\x03\x04").exit_code == 1


def test_settings_apply_and_their_warnings_stay_out_of_the_json():
    configure(phrases={"ich melde mich": 3}, ngramThreshhold=2)
    result = run("--json", "Gut, ich melde mich.")
    assert json.loads(result.stdout)["promise"] and "ngramThreshold" in result.stderr


def test_each_line_is_answered_before_the_next_is_sent():
    command = [sys.executable, "-m", "oathkeeper", "detect", "--jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for text, is_promise in [("Fine.", False), ("五分钟后提醒你。", True)]:
            process.stdin.write(f'{{"text": "{text}"}}\n'.encode())
            assert json.loads(process.stdout.readline())["promise"] is is_promise
