import pytest

from oathkeeper.commitments import Query, get_commitments, import_omi
from oathkeeper.commitments.importing import Importer
from oathkeeper.config import Settings
from oathkeeper.state import JsonStore
from tests.unit.commitments.samples import ME, NOW, START


class Desk:
    """A store, with the importer and the read at a fixed time."""

    def __init__(self, folder):
        self.folder = folder
        self.store = JsonStore(folder / "store")
        self.settings = Settings(timezone="UTC")

    def write(self, content, name="notes.txt"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def take(self, content, name="notes.txt", **options):
        return self.take_path(self.write(content, name), **options)

    def take_path(self, path, me=ME, started_at=START, **more):
        return Importer(self.store, self.settings, NOW, me=me, started_at=started_at, **more).take_file(path)

    def omi(self, *conversations):
        return [import_omi(self.store, each, settings=self.settings, now=NOW) for each in conversations][-1]

    def read(self, only=None, part=None, **query):
        return get_commitments(
            self.store, Query(**query), now=NOW, settings=self.settings, only=only, part=part
        )

    def items(self, **query):
        result = self.read(**query)
        listed = [item for group in result.people for item in group.commitments] + result.unattributed
        return list({item.id: item for item in listed}.values())

    def only_item(self, **query):
        (item,) = self.items(**query)
        return item

    def files(self):
        return {
            path: (path.read_bytes(), path.stat().st_ino) for path in (self.folder / "store").rglob("*.json")
        }


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
