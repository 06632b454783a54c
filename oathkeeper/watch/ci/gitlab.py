"""How a merge request, a pipeline or a commit stands on GitLab. A pipeline counts as one check."""

from typing import Any
from urllib.parse import quote

from oathkeeper.watch.ci.asking import Asker
from oathkeeper.watch.ci.references import Subject
from oathkeeper.watch.ci.standing import Check, Standing

PASSING = ("success", "skipped")
RESULTS = {"manual": "awaits a person"} | {each: each for each in (*PASSING, "failed", "canceled")}

Row = dict[str, Any]


def standing(subject: Subject, asker: Asker) -> Standing:
    base = f"projects/{quote(subject.repository, safe='')}"
    if subject.kind == "pull":
        return _merge_request(asker.get(f"{base}/merge_requests/{subject.name}"))
    if subject.kind == "run":
        pipeline = asker.get(f"{base}/pipelines/{subject.name}")
        return Standing(pipeline["sha"], frozenset([_check(pipeline)]))
    pipelines = sorted(asker.get(f"{base}/pipelines?sha={subject.name}"), key=lambda each: each["id"])
    newest = {each.get("ref"): each for each in pipelines}
    return Standing(subject.name, frozenset(map(_check, newest.values())))


def _merge_request(request: Row) -> Standing:
    """Just after a push, its pipeline is still that of the commit before."""
    head, pipeline = request.get("sha") or "", request.get("head_pipeline") or {}
    # One that tests the result of the merge has a commit of its own.
    is_current = (
        pipeline.get("sha") == head or not head or str(pipeline.get("ref")).endswith(("/merge", "/train"))
    )
    checks = [_check(pipeline)] if pipeline and is_current else []
    closed_as = request["state"] if request["state"] in ("merged", "closed") else None
    return Standing(head, frozenset(checks), closed_as)


def _check(pipeline: Row) -> Check:
    status = pipeline["status"]
    return Check(
        f"pipeline {pipeline['id']}", RESULTS.get(status), status in PASSING, str(pipeline.get("finished_at"))
    )
