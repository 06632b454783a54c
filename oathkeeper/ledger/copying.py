"""Copying everything from one store to another."""

import pkgutil
from dataclasses import dataclass
from importlib import import_module

from oathkeeper import runtimes
from oathkeeper.commitments.records import Shelf
from oathkeeper.config import Settings
from oathkeeper.model.errors import OathkeeperError
from oathkeeper.model.records import Conversation, Document
from oathkeeper.runtimes import registry
from oathkeeper.state import SharedStore, Store, encode, machine_id
from oathkeeper.system.home import Home


@dataclass
class Copied:
    documents: int = 0
    conflicts: int = 0
    """Documents that the target holds in another form, and that were left as they are there."""
    others: int = 0
    """Conversations with open oaths that only the target holds."""


def copy_store(home: Home, source: Store, target: Store, *, overwrite: bool) -> Copied:
    """The source is left as it is. Running it again finishes a copy that was cut short."""
    local = {name for name, runtime in registry.offline(home, Settings()).items() if runtime.is_local}
    machine = machine_id(home) if isinstance(target, SharedStore) else None
    copied = Copied()
    others = {each.name for each in target.all(Conversation) if each.open_oaths}
    for kind in kinds():
        for document in source.all(kind):
            if isinstance(document, Conversation):
                others.discard(document.name)
                if document.key.runtime in local:
                    document.machine = document.machine or machine
            if _put(target, document, overwrite):
                copied.documents += 1
            else:
                copied.conflicts += 1
    known = {entry.oath.id for entry in target.rejected()}
    target.log_rejected([entry for entry in source.rejected() if entry.oath.id not in known])
    copied.others = len(others)
    return copied


def kinds() -> list[type[Document]]:
    """Adapters define kinds of their own, in modules that load only when they are needed."""
    for module in pkgutil.walk_packages(runtimes.__path__, f"{runtimes.__name__}."):
        try:
            import_module(module.name)
        except Exception as error:
            raise OathkeeperError(
                f"Not copied, since {module.name} did not load ({error!r}); mend it first."
            ) from None
    return Document.__subclasses__()


def _put(target: Store, document: Document, overwrite: bool) -> bool:
    """False if the target holds it in another form, and keeps that."""
    if isinstance(document, Shelf):
        return _shelve(target, document, overwrite)
    with target.edit(document) as stored:
        is_same = encode(stored) == encode(document)
        if overwrite:
            for field, value in document:
                setattr(stored, field, value)
    return is_same or overwrite


def _shelve(target: Store, shelf: Shelf, overwrite: bool) -> bool:
    """Unrelated commitments share a shelf, so it is merged: replacing it would lose the target's own."""
    with target.edit(Shelf(digit=shelf.digit)) as stored:
        theirs, ours = ({each["id"]: each for each in side.commitments} for side in (stored, shelf))
        merged = theirs | ours if overwrite else ours | theirs
        stored.commitments = list(merged.values())
    return all(merged[name] == commitment for name, commitment in ours.items())
