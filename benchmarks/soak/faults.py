"""The faults. Each returns once it is over. Only the harness's own hooks and their daemon are signalled."""

import os
import random
import shutil
import signal
import socket
import struct
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field

from benchmarks.soak.agents import TIMEOUT_SECONDS, Agents
from oathkeeper.system import channel
from tests.support import wait_for
from tests.support.installation import Installation


@dataclass
class World:
    installation: Installation
    agents: Agents
    random: random.Random
    unwritable: list = field(default_factory=list)
    """(from, to): when a hook may have been unable to save its event."""
    truncated: set = field(default_factory=set)
    """The names of the documents that the harness damaged."""
    deleted_at: float = 0


def kill_daemon(world):
    _signal_daemon(world, signal.SIGKILL)


def kill_hooks(world):
    for process in list(world.agents.running)[:3]:
        process.kill()


def freeze_daemon(world):
    pid = _signal_daemon(world, signal.SIGSTOP)
    time.sleep(world.random.uniform(0.2, 3))
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGCONT)


def full_disk(world):
    ballast = world.installation.user_home / "ballast"
    with _unwritable(world):
        with suppress(OSError), open(ballast, "wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))
        time.sleep(world.random.uniform(0.1, 0.5))
        ballast.unlink()


def read_only_home(world):
    home = world.installation.folder
    folders = [home, *(path for path in home.iterdir() if path.is_dir())]
    with _unwritable(world):
        for mode in (0o500, 0o700):
            for folder in folders:
                folder.chmod(mode)
            time.sleep(world.random.uniform(0.1, 0.5) if mode == 0o500 else 0)


def delete_home(world):
    home = world.installation.folder
    with _unwritable(world):
        gone = home.rename(home.with_name("gone"))
        world.agents.configure()
        wait_for(lambda: shutil.rmtree(gone, ignore_errors=True) or not gone.exists())
    world.deleted_at = time.monotonic()


def truncate_file(world):
    files = list((world.installation.folder / "conversations").glob("*.json"))
    if files:
        latest = max(files, key=lambda path: path.stat().st_mtime)
        world.truncated.add(latest.stem)
        os.truncate(latest, world.random.randrange(100))


def receiver_hangs(world):
    _misbehave(world, lambda wake_id: time.sleep(2 * TIMEOUT_SECONDS))


def receiver_resets(world):
    _misbehave(world, lambda wake_id: None)


def receiver_answers_rubbish(world):
    answers = [(200, b"\xff<html>"), (200, {"reply": 7}), (500, b"oops"), (429, {}, {"Retry-After": "soon"})]
    _misbehave(world, lambda wake_id: random.Random(wake_id).choice(answers))


KINDS = [
    kill_daemon,
    kill_hooks,
    freeze_daemon,
    full_disk,
    read_only_home,
    truncate_file,
    receiver_hangs,
    receiver_resets,
    receiver_answers_rubbish,
]


def plan(chance, count, *, deletes_home):
    """Deleting the home comes first in a round, so that it destroys little that is still to be checked."""
    planned = [KINDS[index % len(KINDS)] for index in range(count - deletes_home)]
    chance.shuffle(planned)
    return [delete_home] * deletes_home + planned


def _signal_daemon(world, number):
    installation = world.installation
    installation.hook(event="reset", conversation_id="starts a daemon")
    with closing(wait_for(lambda: channel.connect(str(installation.folder)), "a daemon")) as connection:
        pid, _, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    os.kill(pid, number)
    return pid


def _misbehave(world, answer):
    world.agents.misbehaviour = answer
    time.sleep(world.random.uniform(0.3, 1))
    world.agents.misbehaviour = None


@contextmanager
def _unwritable(world):
    began = time.monotonic()
    yield
    world.unwritable.append((began, time.monotonic()))
