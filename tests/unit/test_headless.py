"""The runner that wakes a conversation through its runtime's program."""

import os
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime

import psutil
import pytest

from oathkeeper.deliver.headless import Headless
from oathkeeper.deliver.waker import Delivery
from oathkeeper.model.events import Deferred, Replied, Unconfirmed
from oathkeeper.model.records import Conversation, Key, StoredWake
from oathkeeper.system import processes, programs
from oathkeeper.system.home import Home
from tests.support import wait_for

WAKE = StoredWake(id="wake_1", oath_ids=[], next_at=datetime.now(UTC))
DELIVERY = Delivery(Conversation(key=Key("any", "", "c1")), WAKE, "Look.", True, 1, print)


@pytest.fixture
def stopping():
    return threading.Event()


@pytest.fixture
def headless(tmp_path, stopping):
    return Headless(Home(tmp_path, tmp_path), stopping)


def run(headless, directory, script, **variables):
    command = ["/bin/sh", "-c", script]
    return headless.run(
        DELIVERY, command, variables, str(directory), lambda done: Replied(done.stdout), stdin="Look.\n"
    )


def test_a_run_has_its_wakes_id_and_no_other_conversations_and_leaves_nothing(headless, tmp_path):
    script = 'read prompt; printf "$prompt $OATHKEEPER_WAKE $CODEX_THREAD_ID$MINE $PWD"'

    outcome = run(headless, tmp_path, script, CODEX_THREAD_ID="t9", MINE="mine")

    assert outcome == Replied(f"Look. wake_1 mine {tmp_path}")
    assert list((tmp_path / "headless").iterdir()) == []
    assert headless.receipt(DELIVERY, Replied) is None


def test_a_run_outlives_its_daemon_and_the_next_waits_for_its_reply(headless, stopping, tmp_path):
    os.mkfifo(tmp_path / "gate")
    stopping.set()
    assert isinstance(run(headless, tmp_path, "read line < gate; printf Green."), Unconfirmed)
    later = Headless(Home(tmp_path, tmp_path), threading.Event())

    waiting = later.receipt(DELIVERY, Replied)
    (tmp_path / "gate").write_text("\n")

    assert isinstance(waiting, Deferred)
    wait_for(lambda: later.receipt(DELIVERY, Replied) == Replied("Green."))
    assert later.receipt(DELIVERY, Replied) is None


def test_a_process_that_began_after_its_id_was_seen_is_another():
    began = psutil.Process().create_time()

    assert processes.is_running(os.getpid(), time.time())
    assert not processes.is_running(os.getpid(), began - 60)


def test_ending_a_launcher_ends_what_it_started(tmp_path):
    script = f'"{sys.executable}" -c "import signal; signal.pause()" & echo $!; wait'
    with programs.start(["/bin/sh", "-c", script], {}, str(tmp_path), stdout=subprocess.PIPE) as launcher:
        child = int(launcher.stdout.readline())
        was_running = processes.is_running(child, time.time())
        programs.end(launcher)

    assert was_running
    wait_for(lambda: not processes.is_running(child, time.time()))
