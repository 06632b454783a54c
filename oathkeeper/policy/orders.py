"""What the person can ask of one oath."""

from datetime import UTC, datetime

from oathkeeper.model import lifecycle
from oathkeeper.model.errors import OathkeeperError
from oathkeeper.model.records import Cause, Conversation, Oath, Status
from oathkeeper.policy import oaths
from oathkeeper.policy.moment import Moment
from oathkeeper.policy.timing import Due


def cancel(oath: Oath, moment: Moment) -> None:
    _take_over(oath)
    lifecycle.move(oath, Status.CANCELLED, moment.now, "cancelled by the person")


def mark_kept(oath: Oath, moment: Moment) -> None:
    _take_over(oath)
    lifecycle.move(oath, Status.KEPT, moment.now, "marked done by the person")


def deliver(conversation: Conversation, oath: Oath, moment: Moment) -> None:
    _reschedule(
        oath, Due(moment.now, "due at once", Cause.TIME, stated=True), moment, "the person asked for it"
    )
    conversation.look_at = None


def snooze(oath: Oath, until: datetime, moment: Moment) -> None:
    if until <= moment.now:
        raise OathkeeperError("That time has passed; give a later one, such as “in 2 hours”.")
    due = Due(until.astimezone(UTC), "due at the time they chose", Cause.TIME, stated=True)
    _reschedule(oath, due, moment, "snoozed by the person")


def _reschedule(oath: Oath, due: Due, moment: Moment, cause: str) -> None:
    _take_over(oath)
    if oath.status == Status.DELIVERING:
        raise OathkeeperError(f"A wake for oath {oath.id} is already out; wait for its reply, or cancel it.")
    gap, oath.judge_by = oath.gap_seconds, None
    oaths.set_due(oath, due, moment.now, cause)
    oath.gap_seconds = gap  # Rechecks go on at the pace of the work, not of this order.


def _take_over(oath: Oath) -> None:
    """A failed oath is still owed. The person's order takes the place of its second chance."""
    if oath.status == Status.FAILED:
        oath.second_chance = False
    elif not oath.status.is_open:
        raise OathkeeperError(f"Oath {oath.id} is already {oath.status}; `oathkeeper list` shows open ones.")
