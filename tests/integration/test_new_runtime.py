"""A runtime is one folder, dropped into a copy of the package."""

import json
import shutil
from pathlib import Path

import pytest

import oathkeeper
from tests.support import wait_for

PROMISE = "I'll send the totals in 10 minutes."
ADAPTER = """
from oathkeeper.deliver.waker import Presence, Waker
from oathkeeper.model.events import Replied, TurnEnded
from oathkeeper.model.records import Key
from oathkeeper.runtimes.base import Listener, Runtime


class Parrot(Listener, Waker):
    def read(self, raw):
        key = Key("green-parrot", "", raw.variables["PARROT_SESSION"])
        return [TurnEnded(key=key, at=raw.at, id=raw.id, text=raw.payload["said"])]

    def presence(self, conversation, route):
        return Presence.IDLE

    def wake(self, delivery):
        return Replied("[Oath Delivered] The totals are 42.")


def runtime(host):
    return Runtime("green-parrot", Parrot(), Parrot())
"""


@pytest.fixture
def drop_in(installation, tmp_path):
    package = shutil.copytree(Path(oathkeeper.__file__).parent, tmp_path / "copy" / "oathkeeper")
    installation.env["PYTHONPATH"] = str(package.parent)

    def write(source):
        folder = package / "runtimes" / "green_parrot"
        folder.mkdir()
        (folder / "__init__.py").write_text(source)
        (folder / "session-variables.txt").write_text("PARROT_SESSION\n")

    return write


def test_a_new_folder_is_heard_and_woken_and_outdates_no_other_plugin(installation, drop_in):
    installation.run("install", "letta-code", "--yes")
    drop_in(ADAPTER)
    installation.start()

    installation.run(
        "hook", "green-parrot", input=json.dumps({"said": PROMISE}), env={"PARROT_SESSION": "s1"}
    )
    oath = installation.wait_for_oath("pending", "s1")
    installation.run("deliver", oath["id"])

    assert installation.wait_for_oath("delivered")["runtime"] == "green-parrot"
    checks = json.loads(installation.run("doctor", "--json", check=False).stdout)
    levels = {check["subject"]: check["level"] for check in checks}
    assert levels["green-parrot"] == levels["letta-code mod"] == "ok"


@pytest.mark.parametrize("source", ["import birdseed", "def runtime(host): return host.birdseed"])
def test_an_adapter_that_does_not_load_is_reported_and_stops_no_other(installation, drop_in, source):
    drop_in(source)
    installation.start()

    [error] = wait_for(lambda: installation.status()["errors"])
    assert "green-parrot adapter did not load" in error["message"] and "birdseed" in error["message"]
    installation.hook("green-parrot", said=PROMISE)
    installation.turn(PROMISE)
    assert installation.wait_for_oath("pending")["runtime"] == "generic"
    assert len(list((installation.folder / "unread").iterdir())) == 1
    checks = json.loads(installation.run("doctor", "--json", check=False).stdout)
    assert any(each["level"] == "error" and "birdseed" in each["finding"] for each in checks)
