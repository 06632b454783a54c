"""Real processes and files, watched by the real daemon."""

import subprocess
import sys

import pytest

from tests.support import wait_for

PROMISE = "I'll tell you when the export finishes."


@pytest.fixture
def home(installation, receiver):
    """Its timer rings at once, so a promise that is not woken is one that a watch holds."""
    installation.configure(webhook={"url": receiver.url}, defaultDelaySeconds=0.1)
    installation.start()
    return installation


@pytest.fixture
def job():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process
        process.kill()


def prompts(receiver, conversation="c1"):
    return [each.body["prompt"] for each in receiver.requests if each.body["conversation_id"] == conversation]


def assert_held(home, receiver, conversation):
    """A later oath with no watch has had its wake, so the timer of this one would have rung."""
    home.turn(PROMISE, conversation)
    home.wait_for_oath("delivered", conversation)
    assert prompts(receiver) == []


def test_a_process_in_the_message_is_watched_across_a_restart_and_woken_once(home, receiver, job):
    home.turn(f"The export runs under nohup (PID {job.pid}). {PROMISE}")
    home.wait_for_oath("pending")
    assert f"watching process {job.pid} (running)" in home.run("list").stdout
    home.kill()
    home.start()
    assert_held(home, receiver, "c2")
    job.kill()  # Nobody reaps it, so it stays as a zombie.
    assert home.wait_for_oath("delivered", "c1")["wakes"] == 1
    assert f"process {job.pid}: it has exited" in prompts(receiver)[0]


def test_a_job_that_is_left_running_makes_an_oath_only_if_it_can_be_watched(home, receiver, job):
    home.turn("The export is running as PID 4194000. It should take about 2 hours.", "gone")
    home.turn(f"The dev server is running as PID {job.pid}. Warming up takes about 2 minutes.", "server")
    home.turn(f"The export is running as PID {job.pid}. It should take about 2 hours.")
    assert [oath["conversation_id"] for oath in home.oaths() if oath["status"] == "pending"] == ["c1"]
    job.kill()
    home.wait_for_oath("delivered", "c1")


def test_a_file_is_awaited_until_it_holds_the_text_and_none_of_it_is_passed_on(home, receiver, tmp_path):
    log = tmp_path / "export.log"
    home.turn(PROMISE, cwd=str(tmp_path), watch=[{"file": "export.log", "contains": "ALL ROWS"}])
    log.write_text("private row 1\n")
    home.wait_for_oath("pending")  # On a busy machine the hook does not wait for the daemon.
    wait_for(lambda: "does not hold" in home.oaths()[0]["watches"][0]["note"])
    assert_held(home, receiver, "c2")
    log.write_text("private row 1\nALL ROWS\n")
    home.wait_for_oath("delivered", "c1")
    assert "holds that text" in prompts(receiver)[0] and "private" not in prompts(receiver)[0]


def test_what_cannot_be_seen_is_left_to_the_timer_and_why_says_so(home):
    home.turn(PROMISE, watch=[{"pid": 4194000}])
    story = home.run("why", home.wait_for_oath("delivered")["id"]).stdout
    assert "cannot watch process 4194000" in story and "sandbox" in story


def test_a_faulty_watch_costs_no_oath(home):
    home.turn(PROMISE, watch=[{"contains": "x"}])
    home.wait_for_oath("delivered")
    assert "watch.0" in home.run("status").stdout


def test_add_arms_an_oath_by_hand(home, receiver):
    home.turn("Hello.")
    added = home.json("add", "Read the report", "--conversation", "c", "--file", "out/$(id).csv")
    assert (added["promise"], added["trigger"], added["conversation_id"]) == (
        "Read the report",
        "event",
        "c1",
    )
    assert_held(home, receiver, "c2")
    (home.user_home / "out").mkdir()
    (home.user_home / "out" / "$(id).csv").touch()
    home.wait_for_oath("delivered", "c1")


def test_with_a_time_and_a_watch_the_earlier_wins(home, job):
    home.turn("Hello.")
    home.run("add", "Look at the export", "-c", "c1", "--pid", job.pid, "--when", "in 3 hours")
    job.kill()
    home.wait_for_oath("delivered")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Look", "-c", "nobody"], "No conversation"),
        ([" ", "-c", "c1"], "what is owed"),
        (["Look", "-c", "c1", "--pid", 4194000], "no such process"),
        (["Look", "-c", "c1", "--contains", "x"], "--file"),
        (["Look", "-c", "c1", "--when", "whenever"], "whenever"),
        (["Look", "-c", "c1", "--ci", "nonsense"], "nonsense"),
    ],
)
def test_add_refuses_what_it_cannot_do_and_stores_nothing(home, arguments, cause):
    home.turn("Hello.")
    done = home.run("add", *arguments, check=False)
    assert done.returncode and cause in done.stderr and home.oaths() == []
