"""The command line as a process, beside a running daemon."""

from zoneinfo import ZoneInfo

from tests.support.stocked import stock


def test_list_and_status_load_nothing_heavy_while_a_daemon_runs(installation):
    installation.configure(timezone="Asia/Kathmandu")
    due = stock(installation.home).due_at.astimezone(ZoneInfo("Asia/Kathmandu"))
    installation.start()

    listed, status = (
        installation.run(name, env={"PYTHONPROFILEIMPORTTIME": "1"}) for name in ("list", "status")
    )

    assert f"{due:%H:%M}" in listed.stdout and "running as process" in status.stdout
    loaded = {line.split()[-1] for line in (listed.stderr + status.stderr).splitlines()}
    assert "click" in loaded and not loaded & {"pydantic", "rich", "textual", "filelock", "httpx"}


def test_an_emoji_is_no_error_in_a_locale_that_lacks_it(installation):
    stock(installation.home, "Shipping 🚀 soon.")

    done = installation.run("list", input=b"", env={"PYTHONIOENCODING": "latin-1"})

    assert b"Shipping ? soon." in done.stdout


def test_uninstall_leaves_no_folder_that_install_made_and_every_other(installation):
    theirs = installation.user_home / ".config"
    theirs.mkdir()
    installation.run("install", "claude-code", "codex", "letta-code", "opencode", "openclaw", "--yes")
    assert (theirs / "opencode" / "plugins").is_dir()
    installation.run("uninstall", "--yes")
    assert list(installation.user_home.rglob("*")) == [theirs]


def test_a_refused_event_names_the_field_in_one_sentence(installation):
    installation.start()
    installation.turn("Hello.", conversation="")
    assert '"conversation_id" should have at least 1 character' in installation.run("status").stdout
