"""Requests through the person's own `gh` or `glab`: one at a time for each host, and within its limits."""

import re
import threading
import time
from dataclasses import dataclass, field
from typing import Any

from oathkeeper.model.text import one_line, parse_json
from oathkeeper.system import programs
from oathkeeper.watch.ci.references import Forge
from oathkeeper.watch.ci.standing import Unreadable

PROGRAMS: dict[Forge, str] = {"github": "gh", "gitlab": "glab"}
ANSWER_SECONDS = 30
LEAST_PAUSE_SECONDS, MOST_PAUSE_SECONDS = 60, 3600
RESERVE = 0.02
"""The share of a rate limit that is left for the person."""
NO_LOGIN = 4
PLAIN: programs.Variables = {
    "GH_PROMPT_DISABLED": "1",
    "GH_PAGER": "cat",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GLAB_CHECK_UPDATE": "false",
    "NO_COLOR": "1",
    # The first two colour JSON in spite of NO_COLOR.
    **dict.fromkeys(("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_REPO", "GH_DEBUG", "GLAB_DEBUG_HTTP", "DEBUG")),
}

_STATUS = re.compile(r"(?m)^HTTP/[\d.]+ (\d{3})")
_HEADER = re.compile(r"(?m)^([\w-]+): *(.*?)\r?$")


@dataclass
class _Host:
    lock: threading.Lock = field(default_factory=threading.Lock)
    paused_until: float = 0
    refusals: int = 0


_hosts: dict[str, _Host] = {}


class Asker:
    """For one subject. It remembers each answer's ETag, since "not modified" costs nothing of the limit."""

    def __init__(self, forge: Forge, host: str) -> None:
        self._program, self._name = PROGRAMS[forge], host
        self._host = _hosts.setdefault(host, _Host())
        self._answers: dict[str, tuple[str, Any]] = {}

    def get(self, path: str) -> Any:
        """Parameters belong in the path: given as fields, they would make the request a POST."""
        tag, known = self._answers.get(path, ("", None))
        condition = ["-H", f"If-None-Match: {tag}"] if tag else []
        with self._host.lock:
            done = self._run(["api", path, "-X", "GET", "-i", *condition], {})
            head, _, body = done.stdout.replace("\r\n", "\n").partition("\n\n")
            status, headers = self._heed(head, done)
        if status == 304 and tag:  # Its exit status is 1.
            return known
        answer = self._parse(done, status, body)
        self._answers[path] = headers.get("etag", ""), answer
        return answer

    def view(self, *arguments: str) -> Any:
        """For `gh pr view`, which shows the headers that state the limits only in its trace."""
        with self._host.lock:
            done = self._run(list(arguments), {"GH_DEBUG": "api"})
            status, _ = self._heed("\n".join(re.findall(r"(?m)^< (.*)", done.stderr)), done)
        return self._parse(done, status, done.stdout)

    def _run(self, arguments: list[str], variables: programs.Variables) -> programs.Finished:
        if time.time() < self._host.paused_until:
            raise self._limited()
        at_host = {"GH_HOST": self._name, "GITLAB_HOST": self._name}
        return programs.run([self._program, *arguments], {**PLAIN, **at_host, **variables}, ANSWER_SECONDS)

    def _heed(self, head: str, done: programs.Finished) -> tuple[int | None, dict[str, str]]:
        status = next(map(int, reversed(_STATUS.findall(head))), None)
        headers = {name.lower().removeprefix("x-"): value for name, value in _HEADER.findall(head)}
        numbers = {name: int(value) for name, value in headers.items() if re.fullmatch(r"[0-9]{1,12}", value)}
        is_spent = numbers.get("ratelimit-remaining", 1e9) <= RESERVE * numbers.get("ratelimit-limit", 0)
        is_refused = done.status != 0 and (status == 429 or "rate limit" in _last_words(done).lower())
        now, host = time.time(), self._host
        if "retry-after" in numbers:
            pause = float(numbers["retry-after"])
        elif is_spent and "ratelimit-reset" in numbers:
            pause = numbers["ratelimit-reset"] - now
        else:
            pause = LEAST_PAUSE_SECONDS * 2 ** min(host.refusals, 6) * is_refused
        host.paused_until = now + min(pause, MOST_PAUSE_SECONDS)
        host.refusals = host.refusals + 1 if is_refused else 0
        if is_refused or (pause > 0 and status == 403):
            raise self._limited()
        return status, headers

    def _limited(self) -> Unreadable:
        return Unreadable(
            f"the rate limit of {self._name} is used up; it is asked again after the reset", may_pass=True
        )

    def _parse(self, done: programs.Finished, status: int | None, body: str) -> Any:
        program, host, said = self._program, self._name, _last_words(done)
        login = f"`{program} auth login --hostname {host}`"
        if done.status == 0:
            return parse_json(body.encode())
        if done.status == programs.NOT_STARTED:
            raise Unreadable(
                f"`{program}` is not on the daemon's PATH; install it, then run `oathkeeper stop`"
            )
        if done.status == NO_LOGIN or status == 401:
            raise Unreadable(f"`{program}` is not logged in to {host}; run {login}")
        if status in (403, 404) or "Could not resolve to a" in said:
            raise Unreadable(
                f"{host} does not show it; check its number, and the account of {login}", status=404
            )
        why = f"it answered {status}" if status and status >= 400 else said
        raise Unreadable(f"{host} could not be read ({why}); check the network", may_pass=True)


def _last_words(done: programs.Finished) -> str:
    """Without a connection's port, which would make each failure look new."""
    if done.status is None:
        return done.complaint
    lines = [each for each in done.stderr.splitlines() if each.strip()]
    return one_line(re.sub(r":\d+->", "->", lines[-1]), 160) if lines else done.complaint
