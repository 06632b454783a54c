"""Waking a conversation on a Letta server."""

from datetime import UTC, datetime, timedelta
from itertools import islice

import httpx

from oathkeeper.deliver.http import error_outcome, status_outcome
from oathkeeper.deliver.waker import Delivery
from oathkeeper.model.events import Accepted, Deferred, Outcome, Refused, Replied, Unanswered, Unconfirmed
from oathkeeper.model.records import Key
from oathkeeper.runtimes.letta.api import DEFAULT, FAILURES, PAGE, TURN_ENDINGS, Api, Chunk, Run, describe
from oathkeeper.runtimes.letta.messages import APPROVAL_REQUEST, USER, Message, Turn

WHO = "the Letta server"
ABANDONED_AFTER = timedelta(hours=1)
"""A run that the server was killed in stays `running` for ever."""
UNTRACKED_FOR = timedelta(minutes=5)
RECEIPT_DEPTH = 1000


def latest_run(api: Api, key: Key) -> Run | None:
    """Failed runs are passed over, because a rejected send leaves one on top of the turn that it met."""
    named = None if key.conversation_id == DEFAULT else key.conversation_id
    runs = islice(api.runs(agent_id=key.agent_id, conversation_id=named), 3 * PAGE)
    ours = (run for run in runs if run.conversation_id == named and not run.is_untracked)
    return next((run for run in ours if run.status != "failed"), None)


def is_busy(api: Api, key: Key, run: Run | None) -> bool:
    """Without Redis the server takes a message during a turn, and the agent then forgets one of the two."""
    now = datetime.now(UTC)
    if run and not run.is_over:
        return run.created_at > now - ABANDONED_AFTER
    if run and run.stop_reason == "requires_approval":
        is_asking = any(message.message_type == APPROVAL_REQUEST for message in api.latest_messages(key, 1))
        # An answer that came just now has begun another run.
        return is_asking or (latest_run(api, key) or run).id != run.id
    if key.conversation_id == DEFAULT:
        return False
    for other in api.runs(agent_id=key.agent_id, statuses="created"):
        if other.created_at < now - UNTRACKED_FOR:
            break
        if other.is_untracked and not Turn.of(api.run_messages(other.id)).has_reply:
            return True
    return False


def wake(api: Api, delivery: Delivery) -> Outcome:
    turn, last, error, pings, is_running = Turn(), None, "", 0, False
    try:
        with api.send(delivery.conversation.key, delivery.prompt, delivery.wake.id) as events:
            for event in events:
                chunk = Chunk.model_validate(event)
                last = chunk.stop_reason or last
                pings += chunk.message_type == "ping"
                if chunk.message_type == "error_message":
                    error = str(chunk.detail or chunk.message)
                # A conflict, too, comes after a first ping. Only what follows shows that the turn runs.
                elif "id" in event and "date" in event and (chunk.message_type != "ping" or pings > 1):
                    is_running = True
                    delivery.heard()
                    turn.add(Message.model_validate(event))
    except FAILURES as failure:
        if last is None:
            return Accepted() if is_running else failure_outcome(failure)
    if "CONFLICT" in error:
        return Refused(f"{WHO} reported a conflict: {error}")
    if last in TURN_ENDINGS:
        return Replied(turn.text)
    if last == "requires_approval":
        return Accepted()
    if last or error:
        return Unanswered(f"its turn ended with {last or 'an error'}. {error}".strip())
    return Accepted() if is_running else Unconfirmed(f"{WHO} ended the stream before the turn began")


def receipt(api: Api, delivery: Delivery) -> Outcome | None:
    key = delivery.conversation.key
    # In this order, because a turn stores nothing, not even its prompt, until its first step is done.
    was_busy = is_busy(api, key, latest_run(api, key))
    history = api.latest_messages(key, RECEIPT_DEPTH)
    sent = next(
        (each for each in history if each.message_type == USER and each.otid == delivery.wake.id), None
    )
    if sent is None:
        return Deferred("a turn is running, which may be the wake's") if was_busy else None
    run = api.run(sent.run_id) if sent.run_id else None
    if run and run.stop_reason in TURN_ENDINGS:
        return Replied(Turn.of(api.run_messages(run.id)).text)
    return Accepted()


def failure_outcome(failure: Exception) -> Outcome:
    if isinstance(failure, httpx.HTTPStatusError):
        return status_outcome(failure.response, WHO)
    if isinstance(failure, httpx.HTTPError):
        return error_outcome(failure, WHO)
    return Unconfirmed(describe(failure))
