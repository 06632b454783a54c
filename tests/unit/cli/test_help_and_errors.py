from pathlib import Path

import click
import pytest

from oathkeeper.cli import cli
from oathkeeper.cli.commands.logs import _pieces
from tests.support.stocked import stock

NAMES = cli.list_commands(click.Context(cli))


def every_command(group, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        yield (*path, name)
        if isinstance(command := group.get_command(context, name), click.Group):
            yield from every_command(command, (*path, name))


def test_every_command_has_an_example_in_its_help(oathkeeper):
    lacking = [path for path in every_command(cli) if "Example: " not in oathkeeper(*path, "--help").stdout]

    assert lacking == []


def test_the_main_help_and_the_manual_name_every_command(oathkeeper):
    manual = (Path(__file__).parents[3] / "docs" / "commands.md").read_text()
    overview = oathkeeper("--help").stdout

    assert [name for name in NAMES if f"\n  {name} " not in overview or f"`{name}" not in manual] == []


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (["stauts"], "oathkeeper status"),
        (["why"], "oathkeeper why --help"),
        (["list", "--jsn"], "--json"),
        (["--frobnicate"], "oathkeeper --help"),
        (["--purge", "list"], "dashboard"),
        (["dashboard", "--commitments"], "--purge"),
    ],
)
def test_misuse_is_one_line_with_the_fix(oathkeeper, arguments, fix):
    assert fix in oathkeeper.error(*arguments, status=2)


def test_a_fault_of_ours_is_one_line_and_its_traceback_is_in_the_log(oathkeeper, monkeypatch):
    monkeypatch.setattr("oathkeeper.cli.queries.status", lambda home: 1 / 0)

    assert "oathkeeper logs" in oathkeeper.error("status")
    [entry] = oathkeeper.json("logs")
    assert entry["level"] == "ERROR" and "Traceback" in entry["message"]


def test_logs_prints_the_latest_entries_of_both_files(home, oathkeeper):
    assert oathkeeper.json("logs") == []
    home.log_file.with_name("debug.log.1").write_text(
        "2026-03-11 10:00:00,000 INFO a\n2026-03-11 10:00:01,000 INFO b\n"
    )
    home.log_file.write_text("2026-03-11 10:00:02,000 ERROR c\n  and more\n")

    assert [entry["message"] for entry in oathkeeper.json("logs", "-n", "2")] == ["b", "c\n  and more"]
    assert oathkeeper("logs", "-n", "0").stdout == ""


def test_following_the_log_loses_and_repeats_nothing_across_a_rotation(home):
    pieces = _pieces(home.log_file)
    home.log_file.write_text("one\ntw")
    assert next(pieces) == "one\n"

    with home.log_file.open("a") as log:
        log.write("o\n")
    home.log_file.rename(home.log_file.with_name("debug.log.1"))
    home.log_file.write_text("three\n")

    assert [next(pieces), next(pieces)] == ["two\nthree\n", ""]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sno", ["snooze"]),
        ("cancel a", ["ab1"]),
        ("why a", ["ab1", "ab2"]),
        ("config set retry.r", ["retry.retries"]),
    ],
)
def test_completion_offers_commands_ids_and_settings(home, oathkeeper, typed, offered):
    stock(home, "open", id="ab1")
    stock(home, "ended", "kept", id="ab2")
    asked = {"COMP_WORDS": f"oathkeeper {typed}", "COMP_CWORD": str(len(typed.split()))}

    answer = oathkeeper(env={"_OATHKEEPER_COMPLETE": "bash_complete", **asked}).stdout

    assert answer.split() == [f"plain,{each}" for each in offered]


def test_completion_prints_the_script_for_the_users_shell(oathkeeper):
    assert "#compdef oathkeeper" in oathkeeper("completion", env={"SHELL": "/bin/zsh"}).stdout
    assert "Name your shell" in oathkeeper("completion", env={"SHELL": "/bin/csh"}, status=1).stderr
