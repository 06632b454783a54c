"""Every legal change of an oath's status, in one table.

    pending ─► queued ─► delivering ─► delivered
       ▲                     │
       └────── not yet ──────┘

An oath waits for its time (pending), then for its conversation (queued), then for the reply
(delivering). A refused wake puts it back in the queue; a reply with no result starts the wait again.
From any open status the agent may keep it unaided, the person may cancel it, and it may expire.
Only `failed` has ways out: a second chance when its runtime is back, and the person's orders.
"""

from datetime import datetime

from oathkeeper.model.records import Oath, Status, Step
from oathkeeper.model.text import one_line

_ENDINGS = {Status.KEPT, Status.CANCELLED, Status.EXPIRED}
_REJECTIONS = {Status.FALSE_POSITIVE, Status.PREFILTER_REJECTED}

TRANSITIONS: dict[Status, set[Status]] = {
    Status.PENDING: {Status.QUEUED, *_ENDINGS, *_REJECTIONS},
    Status.QUEUED: {Status.DELIVERING, Status.PENDING, Status.FAILED, *_ENDINGS},
    Status.DELIVERING: {Status.DELIVERED, Status.PENDING, Status.QUEUED, Status.FAILED, *_ENDINGS},
    Status.FAILED: {Status.QUEUED, Status.PENDING, Status.KEPT, Status.CANCELLED},
    Status.DELIVERED: set(),
    Status.KEPT: set(),
    Status.CANCELLED: set(),
    Status.EXPIRED: set(),
    Status.FALSE_POSITIVE: set(),
    Status.PREFILTER_REJECTED: set(),
}

MAX_HISTORY = 100
MAX_REASON = 400


class IllegalTransition(Exception):
    """A fault in oathkeeper itself."""


def move(oath: Oath, status: Status, at: datetime, reason: str) -> None:
    """Gives the oath that status, which may be the one it has, and records why."""
    if status != oath.status and status not in TRANSITIONS[oath.status]:
        raise IllegalTransition(f"oath {oath.id} cannot go from {oath.status} to {status}")
    oath.status = status
    oath.history.append(Step(at=at, status=status, reason=one_line(reason, MAX_REASON)))
    if len(oath.history) > MAX_HISTORY:
        # The first step says why the oath exists, so the second is the one to lose.
        del oath.history[1]


def note(oath: Oath, at: datetime, reason: str) -> None:
    """Adds a line to the history, unless it would repeat the last one."""
    if oath.reason != one_line(reason, MAX_REASON):
        move(oath, oath.status, at, reason)
