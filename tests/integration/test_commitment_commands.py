import json
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from oathkeeper.cli import cli
from oathkeeper.cli.commands import import_
from oathkeeper.ledger.ledger import Ledger
from oathkeeper.model.records import Conversation, FoundPromise, Key, Oath, Status, Trigger
from oathkeeper.system.home import Home
from tests.unit.commitments import samples
from tests.unit.commitments.samples import KOFI, ME


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "call.vtt").write_text(samples.zoom(), encoding="utf-8")
    return lambda *arguments: CliRunner().invoke(cli, arguments, catch_exceptions=False)


def test_a_commitment_is_imported_listed_shown_completed_and_forgotten(installation):
    file = installation.user_home / "call.vtt"
    file.write_text(samples.zoom(), encoding="utf-8")
    assert (
        "2 commitments (1 yours, 1 other people's), 2 new"
        in installation.run("import", file, "--me", ME).stdout
    )
    (item,) = installation.json("commitments")["people"][0]["commitments"]
    shown = installation.run("show", item["id"]).stdout
    assert f"{file}:9  {item['created_at'][:19].replace('T', ' ')}\n    {ME}: Good to know." in shown
    assert installation.run("done", item["id"]).stdout.startswith("Done: ")
    assert installation.run("forget", "call.vtt").stdout == "Forgot 1 conversation with 2 commitments.\n"
    assert (installation.oaths(), installation.pid()) == ([], None)


def test_the_listing_is_readable(run):
    run("import", "call.vtt", "--me", ME)
    mine, theirs = run("commitments").stdout, run("commitments", "--direction", "owed_to_me").stdout
    assert f"To {KOFI} (1)\n" in mine
    assert "I'll send you the floor plan by Friday.\n                due Fri " in mine
    assert f"From {KOFI} (1)\n" in theirs


def test_one_bad_file_does_not_stop_the_rest(run, tmp_path):
    (tmp_path / "bad.json").write_text('{"segments": [\n,')
    done = run("import", "missing.txt", ".", "--me", ME, "--json")
    assert done.exit_code == 1
    assert [report.get("new") for report in json.loads(done.stdout)] == [None, None, 2]
    assert "missing.txt: cannot be read" in done.stderr
    assert "bad.json, line 2: not valid JSON" in done.stderr


def test_a_long_import_shows_its_progress_apart_from_its_json(run, monkeypatch):
    monkeypatch.setattr(import_, "QUIET_SECONDS", 0)
    done = run("import", "call.vtt", "--me", ME, "--json")
    assert "Importing file 1 of 1" in done.stderr
    assert json.loads(done.stdout)[0]["format"] == "webvtt"


def test_a_file_shows_what_is_too_old_to_be_listed(run):
    run("import", "call.vtt", "--me", ME, "--started-at", "2020-02-03 10:00")
    assert [each["owner"] for each in json.loads(run("show", "call.vtt", "--json").stdout)] == [
        "user",
        "other",
    ]


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (["import", "call.vtt"], f"one of: {KOFI}, {ME}."),
        (["import", "call.vtt", "--started-at", "03/04/2026"], '"2026-03-11 14:00"'),
        (["commitments", "--since", "lately"], "should be a date or a time with an offset"),
        (["commitments", "--limit-people", "21"], "1<=x<=20"),
        (["done", "abcdef"], "`oathkeeper commitments`"),
        (["show", "abcdef"], "`oathkeeper commitments`"),
        (["forget", "abcdef"], "`oathkeeper commitments`"),
    ],
)
def test_a_mistake_is_answered_with_its_fix(run, arguments, fix):
    done = run(*arguments)
    assert (bool(done.exit_code), done.stdout) == (True, "")
    assert fix in done.stderr


def test_an_agents_oath_can_be_shown_and_marked_kept(run):
    ledger, now = Ledger(Home.find()), datetime.now(UTC)
    promise = FoundPromise(text="I'll report back.", trigger=Trigger.OPEN, score=3)
    with ledger.store.edit(Conversation(key=Key("generic", "", "c1"), heard_at=now)) as conversation:
        conversation.oaths.append(
            Oath(id="abc123", family="f", promise=promise, created_at=now, promised_at=now, due_at=now)
        )
    assert "generic: I'll report back." in run("show", "abc123").stdout
    assert run("done", "abc123").exit_code == 0
    assert ledger.find("abc123").oath.status is Status.KEPT


def test_the_command_line_pages_through_what_the_tool_leaves_out(run, tmp_path):
    (tmp_path / "many.txt").write_text(
        samples.log([(ME, f"I'll send part {n}.") for n in range(31)]), "utf-8"
    )
    run("import", "many.txt", "--me", ME)
    assert "`--all` lists every one" in run("commitments").stdout
    assert run("commitments", "--all").stdout.count("I'll send part") == 31
    pages = [run("commitments", "--page", str(page)).stdout for page in (1, 2, 3)]
    assert [each.count("I'll send part") for each in pages] == [30, 1, 0]
    assert "`--page 2`" in pages[0]
    assert "no page 3" in pages[2]


def test_a_damaged_file_is_named_beside_the_json(run):
    run("import", "call.vtt", "--me", ME)
    (shelf,) = (Home.find().state_dir / "commitments").iterdir()
    shelf.write_text("")
    done = run("commitments", "--json")
    assert json.loads(done.stdout)["warnings"][0] in done.stderr
    assert "Importing your transcripts again" in done.stderr


def test_an_ambiguous_date_is_refused_until_the_option_settles_it(run, tmp_path):
    (tmp_path / "chat.txt").write_text("03/04/2026, 09:00 - Me: I'll send the menu.")
    assert "--date-order" in run("import", "chat.txt").stderr
    assert run("import", "chat.txt", "--date-order", "mdy").exit_code == 0
    assert "said Wed 4 Mar 2026 09:00" in run("commitments", "--all").stdout
