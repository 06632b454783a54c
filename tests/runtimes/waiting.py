"""Waiting on real programs, which can be very slow on a busy machine."""

import time

PATIENCE = 180


def eventually(condition, what, timeout=PATIENCE):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.25)
    return value


def stays(condition, what, seconds=4):
    """For showing that something does not happen. A slow machine cannot make this fail."""
    deadline = time.monotonic() + seconds
    while True:
        last = time.monotonic() > deadline
        assert condition(), f"Expected all along: {what}."
        if last:
            return
        time.sleep(0.25)
