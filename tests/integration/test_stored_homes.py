"""A home of any format must open, whole, for ever. Add a folder for each format, and change none."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from oathkeeper import commitments
from oathkeeper.config import load_settings
from oathkeeper.daemon.inbox import Inbox
from oathkeeper.keeper.loop import Loop
from oathkeeper.ledger.copying import kinds
from oathkeeper.ledger.reader import Reader
from oathkeeper.state import encode
from oathkeeper.system.home import Home
from oathkeeper.system.problems import Problems

WRITTEN_AT = datetime(2026, 12, 25, 16, tzinfo=UTC)


@pytest.fixture
def home(request, tmp_path):
    folder = shutil.copytree(Path(__file__).parent / getattr(request, "param", "homes/1"), tmp_path / "home")
    return Home(folder, folder)


@pytest.fixture
def reader(home):
    return Reader(home, lambda: WRITTEN_AT)


@pytest.mark.parametrize("home", ["homes/1", "released/0.1.0/home"], indirect=True)
def test_every_document_is_read_with_all_that_it_holds(home, reader):
    stored = {
        (path.parent.name, path.stem): json.loads(path.read_bytes())
        for path in home.state_dir.glob("*/*.json")
    }
    read = {
        (kind.kind, document.name): json.loads(encode(document))
        for kind in kinds()
        for document in reader.store.all(kind)
    }
    assert read.keys() == stored.keys() and reader.store.faults() == []
    assert all(holds(read[name], stored[name]) for name in stored)


def holds(new, old):
    """Later releases may add fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_its_oaths_settings_and_pause_mean_what_they_did(reader):
    found = {entry.key.conversation_id: entry.oath for entry in reader.entries(finished=True)}
    assert len(found) == 6 and all(oath.status == name for name, oath in found.items())
    assert (found["pending"].made_to, found["pending"].backing.id) == ("Mina", "job-1")
    assert "412" in found["delivered"].result
    assert (reader.paused, reader.settings.recheck.max_wakes, reader.settings.warnings()) == (True, 4, [])


def test_its_commitment_is_listed_with_its_person(reader):
    result = commitments.get_commitments(
        reader.store, commitments.Query(), now=WRITTEN_AT, settings=reader.settings
    )
    [person] = result.people
    assert [each.description for each in person.commitments] == ["I'll send you the floor plan by Friday."]


def test_the_event_in_its_inbox_becomes_an_oath(home):
    settings = load_settings(home.config_file)
    keeper = Loop(home, lambda: settings, Problems(home.state_dir), clock=lambda: WRITTEN_AT)
    try:
        Inbox(keeper).drain()
    finally:
        keeper.stop(patience=5)
    assert "I'll check the mirror in 2 hours." in [
        entry.oath.promise.text for entry in keeper.ledger.entries()
    ]
