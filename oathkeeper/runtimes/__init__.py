"""The programs that host agents. Nothing outside this package knows one from another.

Each folder is an adapter. Its `__init__.py` has `runtime(host) -> Runtime`, and its name, with dashes for
underscores, is the runtime's. `session-variables.txt` lists any variables that describe one conversation.
"""

import os

_SHARED = ("install", "transcripts")


def names() -> list[str]:
    """Loads no adapter."""
    return sorted(
        name.replace("_", "-")
        for folder in __path__
        for name in os.listdir(folder)
        if name not in _SHARED and os.path.isfile(os.path.join(folder, name, "__init__.py"))
    )
