"""How a pull request, a run or a commit stands on GitHub."""

from collections.abc import Iterable
from typing import Any

from oathkeeper.watch.ci.asking import Asker
from oathkeeper.watch.ci.references import Subject
from oathkeeper.watch.ci.standing import Check, Standing, Unreadable

PASSING = ("success", "skipped", "neutral")
PAGE, MOST_PAGES = 100, 10

Row = dict[str, Any]


def standing(subject: Subject, asker: Asker) -> Standing:
    base = f"repos/{subject.repository}"
    if subject.kind == "pull":
        fields = "state,headRefOid,statusCheckRollup"
        return _pull(asker.view("pr", "view", subject.name, "-R", subject.repository, "--json", fields))
    if subject.kind == "run":
        return _run(asker.get(f"{base}/actions/runs/{subject.name}"), base, asker)
    return _commit(subject.name, base, asker)


def _pull(pull: Row) -> Standing:
    """The rollup keeps the checks that a re-run has superseded."""
    newest: dict[tuple[str, str], Check] = {}
    for row in sorted(pull["statusCheckRollup"] or (), key=_started):
        check = _status(row) if row.get("context") else _check(row, row.get("startedAt"))
        newest[row.get("workflowName") or "", check.name] = check
    # Two workflows may each have a job of one name.
    checks = (Check(c.name, c.result, c.has_passed, f"{flow} {c.attempt}") for (flow, _), c in newest.items())
    closed_as = {"MERGED": "merged", "CLOSED": "closed"}.get(pull["state"])
    return Standing(pull["headRefOid"] or "", frozenset(checks), closed_as)


def _started(row: Row) -> str:
    """One that is queued has no time, which `gh` prints as the year 1. It is the newest."""
    at = row.get("startedAt") or ""
    return "9999" if at < "1970" and row.get("status") != "COMPLETED" else at


def _run(run: Row, base: str, asker: Asker) -> Standing:
    whole, head = _check(run, run.get("run_attempt")), str(run["head_sha"])
    if whole.result and not whole.has_passed and head.isalnum():
        rows = _if_shown(asker, f"{base}/commits/{head}/check-runs?", "check_runs")
        own = (
            row for row in rows if (row.get("check_suite") or {}).get("id") == run.get("check_suite_id", 0)
        )
        jobs = Standing(head, frozenset(_check(row, row.get("id")) for row in own))
        if jobs.failed and jobs.is_finished:
            return jobs
    return Standing(head, frozenset([whole]))


def _commit(head: str, base: str, asker: Asker) -> Standing:
    """A workflow that is queued has no check runs yet, so Actions are read by their runs."""
    runs = _listed(asker, f"{base}/actions/runs?head_sha={head}&", "workflow_runs")
    newest = {
        (row.get("workflow_id"), row.get("name"), row.get("event")): row
        for row in sorted(runs, key=lambda row: row["id"])
    }
    checks = [_check(row, (row["id"], row.get("run_attempt"))) for row in newest.values()]
    for row in _if_shown(asker, f"{base}/commits/{head}/check-runs?", "check_runs"):
        if (row.get("app") or {}).get("slug") != "github-actions":
            checks.append(_check(row, row.get("id")))
    # The summary of these says "pending" when there are none.
    checks += map(_status, _if_shown(asker, f"{base}/commits/{head}/status?", "statuses"))
    return Standing(head, frozenset(checks))


def _listed(asker: Asker, path: str, field: str) -> list[Row]:
    rows: list[Row] = []
    for page in range(1, MOST_PAGES + 1):
        found = asker.get(f"{path}per_page={PAGE}" + f"&page={page}" * (page > 1))[field]
        rows += found
        if len(found) < PAGE:
            return rows
    raise Unreadable(f"it has over {PAGE * MOST_PAGES} checks; name one run")


def _if_shown(asker: Asker, path: str, field: str) -> Iterable[Row]:
    """A token may be allowed to read Actions and nothing else."""
    try:
        return _listed(asker, path, field)
    except Unreadable as error:
        if error.status != 404:
            raise
        return ()


def _check(row: Row, attempt: object) -> Check:
    is_finished = str(row["status"]).lower() == "completed"
    result = str(row.get("conclusion") or "no conclusion").lower() if is_finished else None
    return Check(str(row.get("name") or "the run"), result, result in PASSING, str(attempt))


def _status(row: Row) -> Check:
    state = str(row["state"]).lower()
    return Check(str(row["context"]), None if state in ("pending", "expected") else state, state in PASSING)
