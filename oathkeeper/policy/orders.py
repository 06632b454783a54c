"""What the person can ask of one oath."""

from datetime import UTC, datetime

from oathkeeper import lifecycle
from oathkeeper.errors import OathkeeperError
from oathkeeper.model import Conversation, Oath, Status
from oathkeeper.policy import oaths
from oathkeeper.policy.moment import Moment
from oathkeeper.policy.timing import Due


def cancel(oath: Oath, moment: Moment) -> None:
    _require_open(oath)
    lifecycle.move(oath, Status.CANCELLED, moment.now, "cancelled by the person")


def mark_kept(oath: Oath, moment: Moment) -> None:
    _require_open(oath)
    lifecycle.move(oath, Status.KEPT, moment.now, "marked done by the person")


def deliver(conversation: Conversation, oath: Oath, moment: Moment) -> None:
    _reschedule(oath, Due(moment.now, "due at once", stated=True), moment, "the person asked for it")
    conversation.look_at = None


def snooze(oath: Oath, until: datetime, moment: Moment) -> None:
    if until <= moment.now:
        raise OathkeeperError("That time has passed; give a later one, such as “in 2 hours”.")
    due = Due(until.astimezone(UTC), "due at the time they chose", stated=True)
    _reschedule(oath, due, moment, "snoozed by the person")


def _reschedule(oath: Oath, due: Due, moment: Moment, cause: str) -> None:
    _require_open(oath)
    if oath.status == Status.DELIVERING:
        raise OathkeeperError(f"A wake for oath {oath.id} is already out; wait for its reply, or cancel it.")
    gap, oath.judge_by = oath.gap_seconds, None
    oaths.set_due(oath, due, moment.now, cause)
    oath.gap_seconds = gap  # Rechecks go on at the pace of the work, not of this order.


def _require_open(oath: Oath) -> None:
    if not oath.status.is_open:
        raise OathkeeperError(f"Oath {oath.id} is already {oath.status}; `oathkeeper list` shows open ones.")
