"""The harness's own promises: a broken one would let other tests pass, or reach the machine."""

import os

import pytest


def test_a_sandbox_passes_on_nothing_of_the_callers_environment(sandbox, monkeypatch):
    monkeypatch.setenv("CALLERS_KEY", "secret")

    variables = dict(line.split("=", 1) for line in sandbox.run("env").stdout.splitlines())

    assert variables == sandbox.env
    assert variables["HOME"] != os.environ.get("HOME")


def test_a_terminal_takes_typing_and_keeps_its_last_screen(terminals):
    terminal = terminals.open("sh", "-c", 'read name; echo "hello, $name"')

    terminal.submit("world")

    terminal.wait_for_exit()
    assert "hello, world" in terminal.screen()


@pytest.mark.pins("databases")
def test_postgres_keeps_its_data_across_a_restart(postgres):
    postgres.sql("create table kept as select 7 as number")

    postgres.restart()

    assert postgres.sql("select number from kept") == "7"
