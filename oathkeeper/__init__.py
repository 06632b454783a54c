"""Wakes an AI agent when a promise that it made falls due.

The names in `__all__` are the whole Python API. Every module is private, and may change.
"""

__version__ = "0.1.0"
__all__ = ["Keeper", "OathkeeperError", "Promise", "Wake", "find_promises"]

# The hook imports this on every turn, so the names load on first use, and not even `typing` is imported.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from oathkeeper.embedded import Keeper, Promise, Wake, find_promises
    from oathkeeper.errors import OathkeeperError
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'oathkeeper' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module("oathkeeper.embedded"), name)
