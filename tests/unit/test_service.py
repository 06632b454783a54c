import plistlib
import shlex
from pathlib import Path

import pytest

from oathkeeper.model.errors import OathkeeperError
from oathkeeper.system import darwin, linux, native, posix, service
from oathkeeper.system.home import Home
from oathkeeper.system.setup import command


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "my settings", tmp_path / "100% $state")


@pytest.fixture(autouse=True)
def _on_linux(monkeypatch):
    monkeypatch.setattr(native, "own", linux)


def carry_out(plan):
    for change in plan.changes:
        change.apply()


def fake_manager(tmp_path, monkeypatch, status):
    program = tmp_path / "systemctl"
    program.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\necho "no bus" >&2\nexit {status}\n')
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))


def test_the_unit_runs_this_home_whatever_its_path_holds(home):
    plan = service.install(home)
    carry_out(plan)
    assert "systemctl was not found" in plan.warnings[0]
    unit = (Path.home() / ".config/systemd/user/oathkeeper.service").read_text()
    [start] = [line.removeprefix("ExecStart=") for line in unit.splitlines() if line.startswith("ExecStart")]
    assert "100%% $$state" in start
    assert shlex.split(start.replace("%%", "%").replace("$$", "$")) == command(home, "run")


def test_the_launchd_agent_runs_this_home(home, monkeypatch):
    monkeypatch.setattr(native, "own", darwin)
    carry_out(service.install(home))
    [path] = (Path.home() / "Library/LaunchAgents").iterdir()
    assert plistlib.loads(path.read_bytes())["ProgramArguments"] == command(home, "run")
    carry_out(service.uninstall(home))
    assert not path.exists()


def test_installing_enables_it_once_and_uninstalling_disables_it(home, tmp_path, monkeypatch):
    fake_manager(tmp_path, monkeypatch, 0)
    carry_out(service.install(home))
    assert service.install(home).changes == []
    carry_out(service.uninstall(home))
    assert service.uninstall(home).changes == []
    assert (tmp_path / "calls").read_text().splitlines() == [
        "--user daemon-reload",
        "--user enable --now oathkeeper.service",
        "--user is-active oathkeeper.service",
        "--user disable --now oathkeeper.service",
    ]


def test_a_manager_that_refuses_is_reported_with_its_reason(home, tmp_path, monkeypatch):
    fake_manager(tmp_path, monkeypatch, 1)
    with pytest.raises(OathkeeperError, match="no bus"):
        carry_out(service.install(home))


def test_installing_again_starts_a_service_that_did_not_start(home, tmp_path, monkeypatch):
    fake_manager(tmp_path, monkeypatch, 1)
    with pytest.raises(OathkeeperError):
        carry_out(service.install(home))
    assert "enable --now" in service.install(home).changes[-1].description


def test_a_system_with_no_known_manager_is_told_what_to_run(home, monkeypatch):
    monkeypatch.setattr(native, "own", posix)
    with pytest.raises(OathkeeperError, match="oathkeeper run"):
        service.install(home)
