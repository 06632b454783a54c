"""What a language model's verdicts do to oaths."""

from oathkeeper.detect.llm import Verdict
from oathkeeper.model import lifecycle
from oathkeeper.model.records import Conversation, Oath, Status, Trigger
from oathkeeper.policy import oaths, timing, watching
from oathkeeper.policy.moment import Doubt, Moment


def judged(
    conversation: Conversation, oath_id: str, verdict: Verdict | None, same_as: str | None, moment: Moment
) -> None:
    """With no verdict the local one stands. `same_as` is the open oath that it repeats, if any."""
    oath = _open(conversation, oath_id)
    if oath is None or oath.judge_by is None:
        return
    oath.judge_by = None
    if verdict is None and oath.promise.score <= moment.settings.ngram_threshold:
        oaths.reject_by_score(oath, moment.now, moment)
    elif verdict and not verdict.is_promise:
        lifecycle.move(oath, Status.FALSE_POSITIVE, moment.now, "the language model found no promise in it")
    else:
        if verdict:
            _confirm(conversation, oath, verdict, moment)
        if original := _open(conversation, same_as):
            _merge(conversation, oath, original, moment)
        else:
            oaths.announce(oath, moment)


def found_kept(conversation: Conversation, doubt: Doubt, moment: Moment) -> None:
    oath = _open(conversation, doubt.oath.id)
    if oath and oath.status != Status.DELIVERING and oath.promised_at == doubt.oath.promised_at:
        reason = "the language model found that a later message kept it"
        oaths.close(oath, Status.KEPT, moment.now, reason, doubt.message)


def _open(conversation: Conversation, oath_id: str | None) -> Oath | None:
    return next((oath for oath in conversation.open_oaths if oath.id == oath_id), None)


def _confirm(conversation: Conversation, oath: Oath, verdict: Verdict, moment: Moment) -> None:
    promise = oath.promise
    promise.text = verdict.text or promise.text
    if promise.trigger in (Trigger.EVENT, Trigger.OPEN) and promise.expected_seconds is None:
        promise.expected_seconds = verdict.delay_seconds
    due = timing.first_due(promise, conversation.work_of(oath), oath.promised_at, moment.settings)
    oaths.set_due(oath, due, moment.now, "the language model confirmed it")
    watching.hold(oath, moment.now)


def _merge(conversation: Conversation, repeat: Oath, original: Oath, moment: Moment) -> None:
    conversation.oaths.remove(repeat)
    reason = f"the language model found it restated as “{repeat.promise.text}”"
    if original.status == Status.DELIVERING or (original.stated and not repeat.stated):
        lifecycle.note(original, moment.now, reason)
        return
    original.promise, original.promised_at = repeat.promise, repeat.promised_at
    original.watches = repeat.watches or original.watches
    oaths.back(original, conversation.work_of(repeat))
    due = timing.first_due(repeat.promise, conversation.work_of(repeat), repeat.promised_at, moment.settings)
    oaths.set_due(original, due, moment.now, reason)
