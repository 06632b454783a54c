"""Copying everything from one store to another."""

from dataclasses import dataclass
from importlib import import_module

from oathkeeper.config import Settings
from oathkeeper.daemon.fleet import machine_id
from oathkeeper.home import Home
from oathkeeper.model import Conversation, Document
from oathkeeper.runtimes import registry
from oathkeeper.state import SharedStore, Store, encode


@dataclass
class Copied:
    documents: int = 0
    conflicts: int = 0
    """Documents that the target holds in another form, and that were left as they are there."""


def copy_store(home: Home, source: Store, target: Store, *, overwrite: bool) -> Copied:
    """The source is left as it is. Running it again finishes a copy that was cut short."""
    # Loading every part that stores something makes its kind of document known.
    import_module("oathkeeper.commitments")
    local = {name for name, runtime in registry.offline(home, Settings()).items() if runtime.is_local}
    copied = Copied()
    for kind in Document.__subclasses__():
        for document in source.all(kind):
            if (
                isinstance(document, Conversation)
                and isinstance(target, SharedStore)
                and document.key.runtime in local
            ):
                document.machine = document.machine or machine_id(home)
            there = target.get(kind, document.name)
            if there and encode(there) != encode(document):
                if not overwrite:
                    copied.conflicts += 1
                    continue
                target.delete(kind, document.name)
            with target.edit(document):
                copied.documents += 1
    known = {entry.oath.id for entry in target.rejected()}
    target.log_rejected([entry for entry in source.rejected() if entry.oath.id not in known])
    return copied
