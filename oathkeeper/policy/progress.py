"""Work that is running and moving puts a wake off, and its end brings the wake forward."""

from datetime import datetime

from oathkeeper.model.events import Observed, TurnEnded
from oathkeeper.model.records import Backing, Cause, Conversation, Oath, Status
from oathkeeper.policy import oaths, timing, watching
from oathkeeper.policy.moment import Moment


def waiting(conversation: Conversation) -> list[Oath]:
    """The oaths whose time depends on how their work stands."""
    return [
        oath
        for oath in conversation.open_oaths
        if oath.status != Status.DELIVERING and not oath.stated
        if oath.due_cause not in (Cause.TURN_DIED, Cause.LIMIT_RESET)
    ]


def awaited(conversation: Conversation) -> list[Backing]:
    """The work that is worth looking at."""
    found = {each.id: each for oath in waiting(conversation) for each in conversation.work_of(oath)}
    return [each for each in found.values() if each.targets]


def observed(conversation: Conversation, seen: Observed, moment: Moment) -> None:
    before = [(oath, conversation.work_of(oath)) for oath in waiting(conversation)]
    for each in conversation.backing:
        each.idle |= each.id in seen.ended
        if at := seen.moved.get(each.id):
            each.moved_at = max(min(at, seen.at), each.moved_at or at)
    for oath, work in before:
        ended = next((each for each in work if each.idle), None)
        going = conversation.work_of(oath)
        if ended and not any(_holds(each, ended) for each in going):
            oath.work = [ended.id]
            oaths.set_due(
                oath, timing.after_end(ended, seen.at, moment.settings), seen.at, "its work has ended"
            )
        elif going := watching.still_holding(oath, going):
            _put_off(oath, timing.when_stalled(going, None, seen.at, moment.settings), seen.at)


def follow(oath: Oath, work: list[Backing], turn: TurnEnded, moment: Moment) -> None:
    """After a turn that did not settle the oath."""
    had_work = oath.due_cause in (Cause.STALLED, Cause.JOB_MISSED)
    if oath.due_cause is Cause.LIMIT_RESET:
        oaths.set_due(
            oath, timing.first_due(oath.promise, work, turn.at, moment.settings), turn.at, "the limit is over"
        )
    elif oath.stated:
        return
    elif holding := watching.still_holding(oath, work):
        # A turn that nobody asked for is itself a sign of life.
        _put_off(
            oath,
            timing.when_stalled(holding, turn.at if turn.automatic else None, turn.at, moment.settings),
            turn.at,
        )
    elif had_work and oath.due_at:
        due = timing.first_due(oath.promise, [], turn.at, moment.settings)
        if due.at < oath.due_at:
            oaths.set_due(oath, due, turn.at, "nothing is running any more")
    oath.work = [each.id for each in work] or oath.work


def _holds(going: Backing, ended: Backing) -> bool:
    """What was running before it began, and will wake nobody, is not what the agent waits for."""
    is_older = going.first_seen_at and ended.first_seen_at and going.first_seen_at < ended.first_seen_at
    return not (going.ends_silently and is_older)


def _put_off(oath: Oath, due: timing.Due, at: datetime) -> None:
    if oath.due_at and due.at > max(oath.due_at, at):
        oaths.hold(oath, due, at, "its work goes on")
