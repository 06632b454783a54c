"""Which CI a promise waits on, where that is, and how often it is polled."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from oathkeeper.config import Settings, parse_settings
from oathkeeper.model.records import Seen
from oathkeeper.watch import Clues, ShellCall, ci, recognise, watcher_for
from oathkeeper.watch.ci import remotes
from oathkeeper.watch.ci.polling import Polls
from oathkeeper.watch.ci.references import Reference, Subject
from oathkeeper.watch.ci.standing import Check, Standing, Unreadable

GIT = shutil.which("git")
ON = parse_settings({"watch": {"ci": True}}, "test")
PULL = "https://github.com/acme/shop/pull/12"
GREEN = "I'll report {when CI is green}."
PUSHED = ShellCall("git push", "To github.com:acme/shop.git\n   1a2b3c4..5d6e7f8  fix -> fix/cart\n")


def clues(message, *calls, settings=ON):
    """The last sentence is the promise, and braces mark its condition."""
    text = message.replace("{", "").replace("}", "")
    promise = text.rpartition(". ")[2]
    awaited = message.partition("{")[2].partition("}")[0] or promise
    shell = [ShellCall(each) if isinstance(each, str) else each for each in calls]
    return Clues(promise, awaited, text, "", shell, "/shop", settings)


@pytest.mark.parametrize(
    ("message", "calls", "labels"),
    [
        (f"It is up at {PULL}. {GREEN}", [], ["CI of pull request 12 of acme/shop"]),
        (f"This closes #7. {GREEN}", ["gh pr checks --interval 30 12 2>&1"], ["CI of pull request 12"]),
        (f"This closes #7. {GREEN}", [], []),
        (
            GREEN,
            [ShellCall("gh pr checks 12 -R acme/api", succeeded=False)],
            ["CI of pull request 12 of acme/api"],
        ),
        (GREEN, [ShellCall("gh pr create -t 'Fix 7'", PULL)], ["CI of pull request 12 of acme/shop"]),
        (GREEN, ["gh pr view 11", "gh run watch 900001"], ["CI of run 900001"]),
        (GREEN, ["gh api repos/acme/api/actions/runs/900001"], ["CI of run 900001 of acme/api"]),
        (GREEN, ["glab mr view 3"], ["CI of merge request 3"]),
        (GREEN, ["gh run view 900001", PUSHED], ["CI of branch fix/cart"]),
        (GREEN, ["git push -u origin HEAD 2>&1"], ["CI of the pushed branch"]),
        (GREEN, [ShellCall("git push origin fix", succeeded=False)], []),
        (GREEN, ["git push origin --delete fix"], []),
        (GREEN, ["gh run view 900001 --log-failed"], []),
        (f"PR 12 is merged. {GREEN}", ["gh pr checks 12", "gh pr merge 12 --squash"], []),
        ("I'll go on {once #12 merges}.", ["gh pr merge 12 --auto"], ["the merge of pull request 12"]),
        ("I'll merge it on green. I'll say {when #12 is merged}.", [], ["CI of pull request 12"]),
        ("I'll merge #12 {when it is green}.", [], ["CI of pull request 12"]),
        (
            "I'll say {when CI on #12 and #13 is done}.",
            [],
            ["CI of pull request 12", "CI of pull request 13"],
        ),
        ("I'll say {when the pipeline of !3 passes}.", [], ["CI of merge request 3"]),
        ("I'll say {when it finishes}.", ["gh pr checks 12 --watch"], ["CI of pull request 12"]),
        ("I'll say {when it finishes}.", [PUSHED, "make release &"], []),
        ("PR 12 is open. I'll merge it {once the reviewers are done}.", ["gh pr checks 12 --watch"], []),
        ("I'll merge PR 12 {once Mina approves}.", ["gh pr view 12"], []),
        ("I'll say {when the local tests are green}.", [PUSHED], []),
        ("I'll say {when the data pipeline finishes}.", [PUSHED], []),
        ("{Once they report}, I'll get CI green.", ["gh pr view 12"], []),
        ("I'll watch CI and say {when it passes}.", ["gh pr view 12"], ["CI of pull request 12"]),
        ("Ich melde mich, {sobald die CI grün ist}.", ["gh pr checks 12"], ["CI of pull request 12"]),
        ("{CIが終わったら}報告します。", ["gh pr checks 12"], ["CI of pull request 12"]),
        ("{CI 通过后}我会告诉你。", [PUSHED], ["CI of branch fix/cart"]),
    ],
)
def test_what_a_promise_waits_on(message, calls, labels):
    assert [each.label for each in ci.recognise(clues(message, *calls))] == labels


def test_a_pipeline_that_is_a_process_is_watched_as_one():
    [found] = recognise(clues("I'll say {when the pipeline (PID 4194000) finishes}."))
    assert found.label == "process 4194000"


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/acme/shop/issues/12",
        "https://github.com/acme/../pull/12",
        "https://github.com/-R/shop/pull/12",
        "https://github.com/acme/$(id)/pull/12",
        "https://github.com@example.com/acme/shop/pull/12",
        "https://github.com/acme/shop/commit/1a2b3c4",
        "--help",
    ],
)
def test_an_address_that_is_not_plainly_of_ci_has_no_target(url):
    assert ci.named(url, "/shop").target is None


def test_with_no_folder_there_are_no_remotes_to_allow_a_host():
    assert "cwd" in ci.named(PULL, None).note


def test_while_it_is_off_no_program_is_run_and_the_note_names_the_setting(monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", pytest.fail)
    [found] = ci.recognise(clues(GREEN, PUSHED, settings=Settings()))
    assert watcher_for(found.target).look(Settings())[:2] == (found.state, found.note)
    assert found.state is Seen.UNSEEN and "oathkeeper config set watch.ci true" in found.note


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], str(Path(GIT).parent)]))

    def make(name="shop", **urls):
        subprocess.run([GIT, "init", "-q", tmp_path / name], check=True)
        for remote, url in urls.items():
            subprocess.run([GIT, "-C", tmp_path / name, "remote", "add", remote, url], check=True)
        return str(tmp_path / name)

    return make


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:Acme/shop.git",
        "git@github.com-work:acme/shop",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "https://user:to@ken@github.com/acme/shop.git/",
    ],
)
def test_each_spelling_of_a_remote_is_one_repository(project, url):
    placed = remotes.place(Reference("pull", "12"), project(origin=url))
    assert placed == Subject("github", "github.com", "acme/shop", "pull", "12")


def test_a_number_means_the_repository_that_gh_would_take(project):
    folder = project(origin="git@github.com:me/shop", upstream="git@github.com:acme/shop")
    assert remotes.place(Reference("pull", "12"), folder).repository == "acme/shop"
    subprocess.run([GIT, "-C", folder, "config", "remote.origin.gh-resolved", "base"], check=True)
    assert remotes.place(Reference("pull", "12"), folder).repository == "me/shop"


def test_a_command_in_another_checkout_means_its_repository_but_allows_no_new_host(project):
    folder = project(origin="git@github.com:acme/shop")
    project("api", origin="git@github.com:acme/api")
    project("foreign", origin="git@github.example:acme/api")
    assert remotes.place(Reference("pull", "12", checkout="../api"), folder).repository == "acme/api"
    with pytest.raises(Unreadable, match="not the host"):
        remotes.place(Reference("pull", "12", checkout="../foreign"), folder)


@pytest.mark.parametrize(
    ("urls", "cause"),
    [({"origin": "/srv/shop.git"}, "no git remote"), ({"origin": "git@code.example:a/b"}, "nothing shows")],
)
def test_a_remote_of_no_known_kind_is_not_asked(project, urls, cause):
    with pytest.raises(Unreadable, match=cause):
        remotes.place(Reference("pull", "12"), project(**urls))


def test_polls_back_off_while_nothing_changes_and_pick_up_again_when_it_does():
    now, polled_at = 0, []

    def read():
        polled_at.append(now)
        return Standing("a1", frozenset([Check("tests", "success" if now > 200 else None, True)]))

    polls = Polls(read, lambda: now)
    while polls.sight(ON, for_merge=False).state is Seen.RUNNING:
        now += 1
    assert polled_at == [0, 15, 38, 72, 123, 183, 243, 258]


def test_the_names_of_failed_checks_are_bounded():
    failed = frozenset(Check(f"{number:03}\x1b[31m" + "x" * 900, "failure") for number in range(200))
    verdict = Standing("a1", failed).verdict
    assert len(verdict) < 330 and verdict.endswith("and 195 more") and "\x1b" not in verdict
