"""What the person can ask of one oath, or add."""

from datetime import UTC, datetime

from oathkeeper.model import lifecycle
from oathkeeper.model.errors import OathkeeperError
from oathkeeper.model.events import TurnEnded
from oathkeeper.model.records import Cause, Conversation, FoundPromise, Oath, Status, Trigger, Watch
from oathkeeper.policy import oaths, timing, watching
from oathkeeper.policy.moment import Moment
from oathkeeper.policy.timing import Due

PAST = "That time has passed; give a later one, such as “in 2 hours”."


def add(
    conversation: Conversation, text: str, when: datetime | None, watches: list[Watch], moment: Moment
) -> Oath:
    if when and when <= moment.now:
        raise OathkeeperError(PAST)
    if len(conversation.open_oaths) >= oaths.MAX_OPEN:
        raise OathkeeperError(f"That conversation has {oaths.MAX_OPEN} open oaths; cancel some first.")
    trigger = Trigger.TIME if when else Trigger.EVENT if watches else Trigger.OPEN
    promise = FoundPromise(text=text, trigger=trigger, score=0, due_at=when)
    turn = TurnEnded(key=conversation.key, at=moment.now, id="by hand", text=text)
    due = timing.first_due(promise, [], moment.now, moment.settings)
    oath = oaths.add(conversation, turn, promise, due, "added by hand")
    oath.by_hand = True
    watching.arm(oath, watches, moment.now)
    return oath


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
    conversation.look_at = conversation.limit = None


def snooze(oath: Oath, until: datetime, moment: Moment) -> None:
    if until <= moment.now:
        raise OathkeeperError(PAST)
    due = Due(until.astimezone(UTC), "due at the time they chose", Cause.TIME, stated=True)
    _reschedule(oath, due, moment, "snoozed by the person")
    oath.watches = []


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
