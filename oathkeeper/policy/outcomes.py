"""What a runtime's report on one try does to the wake."""

from oathkeeper.model.events import (
    Accepted,
    Crowded,
    Deferred,
    Outcome,
    Refused,
    Replied,
    Unanswered,
    Unconfirmed,
    Undeliverable,
)
from oathkeeper.model.records import Conversation, Phase
from oathkeeper.policy import turns, wakes
from oathkeeper.policy.moment import Moment
from oathkeeper.policy.reading import Reading


def apply(
    conversation: Conversation,
    wake_id: str,
    outcome: Outcome | None,
    moment: Moment,
    reading: Reading | None = None,
) -> None:
    """`None` is a search for a receipt that found none. A reply comes with its `reading`."""
    wake = conversation.wake
    if wake is None or wake.id != wake_id:
        return  # Its reply came first as an event, or its oaths have ended.
    match outcome:
        case Accepted():
            wakes.accept(conversation, moment)
        case Replied():
            assert reading
            turns.hear(conversation, reading, moment)
        case Unanswered(reason):
            wakes.unanswered(conversation, moment, reason)
        case Undeliverable(reason):
            wakes.fail(conversation, moment, reason)
        case _ if wake.phase == Phase.ACCEPTED:
            pass  # Whatever went wrong afterwards, an accepted wake is never sent again.
        case None:
            wakes.no_receipt(conversation, moment)
        case Deferred(reason):
            wakes.put_off(conversation, moment, reason)
        case Crowded(reason, retry_after):
            wakes.crowded(conversation, moment, reason, retry_after)
        case Refused(reason, retry_after) if wake.phase != Phase.UNSURE:
            wakes.refused(conversation, moment, reason, retry_after)
        case Refused(reason) | Unconfirmed(reason):
            wakes.unconfirmed(conversation, moment, reason)


def handed_over(conversation: Conversation, wake_id: str, acknowledged: bool, moment: Moment) -> None:
    """A `continue` counts as sent only once the hook has acknowledged it."""
    if acknowledged and conversation.wake and conversation.wake.id == wake_id:
        wakes.accept(conversation, moment, answers_next=True)
    elif not acknowledged:
        apply(conversation, wake_id, Deferred("the hook did not pass the wake on"), moment)
