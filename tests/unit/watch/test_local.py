"""Finding processes and files in a turn, and looking at them."""

import os
import socket
import subprocess
import sys

import pytest

from oathkeeper import watch
from oathkeeper.config import Settings
from oathkeeper.model.records import Target
from oathkeeper.watch import Clues, ShellCall, file, process

SETTINGS = Settings()
PROMISE = "I'll report when it finishes."


@pytest.fixture
def pid():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        yield child.pid
        child.kill()


def found(message="", promise=PROMISE, awaited=None, calls=(), folder=None):
    clues = Clues(
        promise, awaited or promise, f"{message} {promise}", "", calls, folder and str(folder), SETTINGS
    )
    return [each.label for each in watch.recognise(clues) if each.state == "running"]


def state(watcher):
    return watcher.look(SETTINGS).state


@pytest.mark.parametrize(
    "message", ["Started (PID {}).", "pid={}", "It is process {}.", "**PID:** `{}`", "进程已启动，PID {}。"]
)
def test_a_pid_is_found_in_the_message(pid, message):
    assert found(message.format(pid)) == [f"process {pid}"]


def test_a_pid_is_found_in_the_turns_shell_calls(pid):
    assert found(calls=[ShellCall("nohup ./fit.sh & echo $!", f"{pid}\n")]) == [f"process {pid}"]
    assert found(calls=[ShellCall(f"tail --pid={pid} -n0 log")]) == [f"process {pid}"]
    assert found(calls=[ShellCall("wc -l rows.csv", f"{pid}\n")]) == []


@pytest.mark.parametrize(
    ("message", "promise"),
    [
        ("The dev server is up (PID {}).", PROMISE),
        ("The worker is PID {}.", "I'll merge when CI is green."),
        ("The worker is PID {}.", "I'll tell you when Omar replies."),
        ("It imported {} rows.", PROMISE),
    ],
)
def test_a_pid_that_is_not_what_is_awaited_is_not_watched(pid, message, promise):
    assert found(message.format(pid), promise) == []


def test_a_process_that_listens_is_a_server():
    with socket.create_server(("127.0.0.1", 0)):
        assert found(f"Started (PID {os.getpid()}).") == []


def test_a_process_that_began_after_the_promise_only_has_its_pid(pid):
    target = process.named(pid).target
    earlier = Target(
        watcher="process", details={**target.details, "seen_at": target.details["seen_at"] - 600}
    )
    assert (state(watch.watcher_for(target)), state(watch.watcher_for(earlier))) == ("running", "ended")


@pytest.mark.parametrize(
    ("awaited", "label"),
    [
        ("once `out/my report.csv` appears", "out/my report.csv"),
        ("when report.pdf is written", "report.pdf"),
        ("Waiting for out/done.flag.", "out/done.flag"),
        ('when fit.log says "all done"', "fit.log, for “all done”"),
        ("when fit.log shows FINISHED", "fit.log, for “FINISHED”"),
        ("once deploy.yml finishes", None),
        ("when example.com responds", None),
        ("once fit.log appears", None),
        ("when nowhere/report.csv appears", None),
        ("when https://example.com/out/a.csv appears", None),
    ],
)
def test_a_file_is_found_only_where_the_words_await_it(tmp_path, awaited, label):
    (tmp_path / "out").mkdir()
    (tmp_path / "fit.log").touch()
    assert found(awaited=awaited, folder=tmp_path) == ([f"file {tmp_path}/{label}"] if label else [])


def test_text_is_found_across_looks_and_in_a_file_that_is_written_anew(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "PIECE_BYTES", 100)
    monkeypatch.setattr(file, "BYTES_A_LOOK", 1000)
    log = tmp_path / "fit.log"
    grown, rewritten = (watch.watcher_for(file.named(str(log), "FINISHED", None).target) for _ in range(2))
    log.write_text("x" * 1495 + "FINI")
    assert [state(each) for each in (grown, rewritten) for _ in range(3)] == ["running"] * 6
    with log.open("a") as more:
        more.write("SHED")
    assert state(grown) == "ended"
    log.write_text("FINISHED" + "y" * 2000)
    assert state(rewritten) == "ended"


def test_a_pipe_is_never_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert state(watch.watcher_for(file.named("pipe", "x", str(tmp_path)).target)) == "unseen"


def test_a_new_watcher_is_one_module(tmp_path, monkeypatch, request):
    (tmp_path / "kettle.py").write_text(
        "from oathkeeper import watch\n"
        "from oathkeeper.model.records import Seen, Sight, Target, Watch\n"
        "def recognise(clues):\n"
        "    target = Target(watcher='kettle', details={})\n"
        "    return [Watch(target=target, label='the kettle', state=Seen.RUNNING)]\n"
        "class Watcher(watch.Watcher):\n"
        "    def look(self, settings):\n"
        "        return Sight(Seen.ENDED)\n"
    )
    target = Target(watcher="kettle", details={})
    assert state(watch.watcher_for(target)) == "unseen"
    monkeypatch.setattr(watch, "__path__", [*watch.__path__, str(tmp_path)])
    watch._kinds.cache_clear()
    request.addfinalizer(watch._kinds.cache_clear)
    assert (found(), state(watch.watcher_for(target))) == (["the kettle"], "ended")
