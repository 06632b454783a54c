"""The environment variables that describe one conversation.

The hook passes them with its event, and no process that oathkeeper starts inherits them. Adapters list
theirs in plain files, because the hook cannot afford to import one.
"""

import os

WAKE = "OATHKEEPER_WAKE"
"""Holds the wake's id in a process that was started for one."""


def _listed() -> list[str]:
    runtimes = os.path.join(os.path.dirname(os.path.dirname(__file__)), "runtimes")
    names = []
    for folder in sorted(os.listdir(runtimes)):
        path = os.path.join(runtimes, folder, "session-variables.txt")
        if os.access(path, os.R_OK):
            with open(path, "rb") as file:
                names += os.fsdecode(file.read()).split()
    return names


SESSION_VARIABLES = (WAKE, *_listed())
