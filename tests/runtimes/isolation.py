"""Runs a command where a real runtime can reach nothing else: `python -m tests.runtimes.isolation COMMAND...`

It gets only loopback, private temporary folders and a uid other than root, and nothing outlives it.
"""

import ctypes
import fcntl
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

from tests.runtimes.pins import CACHE

CHECKOUT = Path(__file__).parents[2]
PRIVATE_FOLDERS = ("/tmp", "/var/tmp")
NAMESPACES = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--kill-child", "--mount-proc"]
# PostgreSQL and several runtimes refuse root. This user still owns the caller's files.
ORDINARY_USER = ["unshare", "--map-user=1000", "--map-group=1000"]
INSIDE = "--inside"

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
MS_BIND = 4096


def become(command):
    """Replaces this process with the command, isolated as far as this machine allows."""
    if _works([*NAMESPACES, *ORDINARY_USER]):
        command = [*NAMESPACES, sys.executable, "-m", "tests.runtimes.isolation", INSIDE, *command]
    else:
        print("Namespaces are not available here, so only scratch homes isolate the runtimes.", flush=True)
        if os.geteuid() == 0 and _works(ORDINARY_USER):
            command = [*ORDINARY_USER, *command]
    os.execvp(command[0], command)


def _works(prefix):
    return shutil.which(prefix[0]) and subprocess.run([*prefix, "true"], capture_output=True).returncode == 0


def _raise_loopback():
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def _mount(source, target, kind="", flags=0):
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mount(os.fsencode(source), os.fsencode(target), kind.encode(), ctypes.c_ulong(flags), None):
        raise OSError(ctypes.get_errno(), f"cannot mount {target}")


def _hide_temporary_folders():
    # The checkout, the cache or Python itself may live in one of them.
    needed = {Path(path).resolve() for path in (CHECKOUT, CACHE, sys.prefix, sys.base_prefix)}
    kept = {
        path: os.open(path, os.O_PATH)
        for path in sorted(needed)
        if path.exists() and any(path.is_relative_to(folder) for folder in PRIVATE_FOLDERS)
    }
    for folder in PRIVATE_FOLDERS:
        _mount("tmpfs", folder, "tmpfs")
    for path, descriptor in kept.items():
        path.mkdir(parents=True, exist_ok=True)
        _mount(f"/proc/self/fd/{descriptor}", path, flags=MS_BIND)
    os.environ.pop("TMPDIR", None)


def _supervise(command):
    """As process 1, reaps orphans too: a dead daemon left as a zombie would still look alive."""
    child = subprocess.Popen([*ORDINARY_USER, *command])
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while True:
        pid, status = os.wait()
        if pid == child.pid:
            return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    if sys.argv[1] != INSIDE:
        become(sys.argv[1:])
    _raise_loopback()
    _hide_temporary_folders()
    sys.exit(_supervise(sys.argv[2:]))
