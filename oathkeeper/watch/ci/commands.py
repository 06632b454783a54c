"""The CI that a turn's shell calls touched. Their text is only matched against, never run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from oathkeeper.watch import ShellCall
from oathkeeper.watch.ci.references import HOST, REPOSITORY, Forge, Kind, Reference, addresses, usual_host

_COMMAND = re.compile(
    r"(?<![\w`-])(?:(gh|glab) +(pr|mr|run|ci|pipeline|workflow|api) +(\S+)|git +(?:-C +(\S+) +)?push\b)"
    r"([^\n;|&)]{0,400})"
)
_CD = re.compile(r"""(?:^|[;&(\n])\s*cd +["']?([^\n;&|"'$`]+?)["']?\s*(?=[;&\n])""")
_REPO_OPTION = re.compile(
    rf"""(?:-R|--repo)[ =]["']?(?:(?=[^/\s]+\.[^/\s]+/\S+/)({HOST})/)?({REPOSITORY})(?![\w./-])"""
)
_VALUED_OPTION = re.compile(
    r"(?<!\S)(?:-[iLjaqto]|--(?:interval|limit|job|attempt|jq|json|push-option))[ =]\S+"
)
_QUOTED_WORDS = re.compile(r"""(?<!\S)(?:"[^"]*\s[^"]*"|'[^']*\s[^']*'|["'][^"']*$)""")
_NUMBER = re.compile(r"""(?<!\S)["']?[#!]?([1-9][0-9]{0,17})["']?(?!\S)""")
_ENDPOINT = re.compile(r"/(pulls|actions/runs|merge_requests|pipelines)/([1-9][0-9]{0,17})(?![\w/])")
_ENDPOINT_REPOSITORY = re.compile(rf"repos/({REPOSITORY})/(?:pulls|actions)/|projects/(\S+%2F[^/\s]+)/")
_WAITING = re.compile(r"--watch|--live|\brun watch|\b(?:until|while|for)\b(?s:.{0,2000}?)\bsleep\b")
_PUSHED = re.compile(r"(?m)^ [ +*] (?:\[new branch\]|[0-9a-f]+\.{2,3}[0-9a-f]+) +\S+ +-> (\S+)")
_NO_PUSH = re.compile(r"(?<!\S)(?:--delete|-d|--dry-run|-n|--tags|:\S+)(?!\S)")
_NAME = re.compile(r"\w[\w./+@-]{0,200}")
_FOLLOWING = {"checks", "view", "watch", "merge", "rerun", "ready", "update-branch", "status", "get"}
_STARTING = {"create", "run", "list"}


@dataclass
class Trail:
    touched: list[Reference] = field(default_factory=list)
    """What may still be running, the latest last."""
    over: set[str] = field(default_factory=set)
    """The pull requests that the turn merged or closed, and the runs that its pushes superseded."""
    ends_on_ci: bool = False
    ends_waiting: bool = False
    """The last call is the agent's own watch on CI."""


def trail(calls: Sequence[ShellCall]) -> Trail:
    found = Trail()
    for call in calls:
        commands = list(_COMMAND.finditer(call.command))
        found.ends_on_ci = bool(commands)
        found.ends_waiting = any(each[1] for each in commands) and bool(_WAITING.search(call.command))
        for command in commands:
            checkout = command[4] or next(reversed(_CD.findall(call.command[: command.start()])), None)
            for each in _of_tool(command, call) if command[1] else _of_push(command[5], call):
                _add(found, replace(each, checkout=None if each.repository else checkout), command, call)
    return found


def _add(found: Trail, reference: Reference, command: re.Match[str], call: ShellCall) -> None:
    is_final = command[3] in ("merge", "close") and "--auto" not in command[5] and command[1] == "gh"
    if is_final and call.succeeded and not found.ends_waiting:
        found.over.add(reference.name)
    else:
        found.over.discard(reference.name)
        found.touched.append(reference)
    if not command[1]:
        found.over |= {each.name for each in found.touched if each.kind == "run"}
    found.touched = [each for each in found.touched if each.name not in found.over]


def _of_tool(command: re.Match[str], call: ShellCall) -> Iterator[Reference]:
    program, group, verb, rest = command[1], command[2], command[3], command[5]
    forge: Forge = "github" if program == "gh" else "gitlab"
    kind: Kind = "pull" if group in ("pr", "mr") else "run"
    printed = [each for each in addresses(call.output) if each.kind == kind]
    if group == "api":
        yield from _of_endpoint(f"{verb} {rest}", forge)
    elif verb in _STARTING:
        yield from printed if len(set(printed)) == 1 and (verb, kind) != ("list", "pull") else ()
    elif verb in (*_FOLLOWING, "close") and "--log" not in rest:  # A log is of something that has ended.
        words, repository = _VALUED_OPTION.sub("", _QUOTED_WORDS.sub("", rest)), _REPO_OPTION.search(rest)
        if given := addresses(words):
            yield given[0]
        elif number := _NUMBER.search(words):
            host, path = repository.groups() if repository else (None, None)
            yield Reference(kind, number[1], forge, host and usual_host(host), path)
        elif verb in ("checks", "status") and not repository and not re.match(r" +[^\s\d>-]", words):
            yield Reference("branch", "", forge)
        elif len(set(printed)) == 1:
            yield printed[0]


def _of_endpoint(words: str, forge: Forge) -> Iterator[Reference]:
    if endpoint := _ENDPOINT.search(words):
        named = _ENDPOINT_REPOSITORY.search(words)
        path = (named[1] or named[2].replace("%2F", "/")) if named else ""
        kind: Kind = "pull" if endpoint[1] in ("pulls", "merge_requests") else "run"
        yield Reference(kind, endpoint[2], forge, repository=path if re.fullmatch(REPOSITORY, path) else None)


def _of_push(rest: str, call: ShellCall) -> Iterator[Reference]:
    if not call.succeeded or _NO_PUSH.search(rest) or "[rejected]" in call.output:
        return
    words = [
        each.strip("\"'") for each in _VALUED_OPTION.sub("", rest).split() if not re.match(r"-|\d?>", each)
    ]
    remote, refspec = [*words, "", ""][:2]
    printed = _PUSHED.search(call.output)
    branch = printed[1] if printed else refspec.rpartition(":")[2].lstrip("+").removeprefix("refs/heads/")
    is_named = _NAME.fullmatch(branch) and branch != "HEAD"
    yield Reference("branch", branch if is_named else "", remote=remote if _NAME.fullmatch(remote) else None)
