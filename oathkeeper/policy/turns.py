"""What each event from a runtime does to its conversation."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from oathkeeper.detect import detect
from oathkeeper.model import lifecycle
from oathkeeper.model.events import Closed, Event, Reset, TurnEnded, TurnStarted, Working
from oathkeeper.model.records import (
    PROMPT_MARKER,
    REPLY_MARKER,
    Conversation,
    Oath,
    Phase,
    Promise,
    Status,
    Trigger,
    Wake,
    digest,
)
from oathkeeper.model.text import clip, one_line
from oathkeeper.policy import backing, oaths, timing, wakes
from oathkeeper.policy.moment import Doubt, Moment
from oathkeeper.settle import Fate, Settlement, settle_reply, settle_turn

REMEMBERED = 512
HOOK_FIRST = timedelta(seconds=0.5)
"""How long an idle wake stands back for the hook that is about to ask for a `continue`."""


def apply(conversation: Conversation, event: Event, moment: Moment) -> None:
    if not _is_first(conversation, type(event).__name__, event.id):
        return
    # Even a turn end that is reported twice may be answered with a wake that has fallen due since.
    conversation.heard_at = event.at
    if isinstance(event, TurnEnded) and event.turn_id and not _is_first(conversation, "turn", event.turn_id):
        return
    if isinstance(event, TurnStarted) and digest("turn", event.turn_id) in conversation.seen:
        return  # That turn has ended, and no second end would lift the busy mark.
    _note_identity(conversation, event)
    conversation.look_at = None
    wakes.offer_again(conversation, moment)  # First, so that this very turn can settle what had failed.
    match event:
        case TurnStarted():
            _turn_started(conversation, event, moment)
        case Working():
            _working(conversation, event, moment)
        case TurnEnded():
            _turn_ended(conversation, event, moment)
        case Reset():
            _reset(conversation, event)
        case Closed():
            conversation.busy_until = None


def reply(conversation: Conversation, text: str, moment: Moment) -> None:
    """The reply to the wake under way, as its sender heard it."""
    if wake := conversation.wake:
        turn = TurnEnded(key=conversation.key, at=moment.now, id=wake.id, text=text, wake_id=wake.id)
        _read(conversation, turn, moment)


def _is_first(conversation: Conversation, *what: str) -> bool:
    mark = digest(*what)
    if mark in conversation.seen:
        return False
    conversation.seen = [*conversation.seen[1 - REMEMBERED :], mark]
    return True


def _note_identity(conversation: Conversation, event: Event) -> None:
    if event.route is not None:
        conversation.route = event.route
    if event.agent_name:
        conversation.agent_name = one_line(event.agent_name, 100)
    if event.title:
        conversation.title = one_line(event.title, 100)


def _turn_started(conversation: Conversation, event: TurnStarted, moment: Moment) -> None:
    wake = conversation.wake
    if wake and wakes.wake_named(event) == wake.id:
        wakes.accept(conversation, moment, answers_next=True)
    elif wake and event.user_text:
        wake.answers_next = False
    conversation.request = clip(event.user_text, oaths.REQUEST_CHARACTERS)
    _working(conversation, event, moment)


def _working(conversation: Conversation, event: Event, moment: Moment) -> None:
    conversation.busy_until = event.at + moment.busy_lapse
    if conversation.wake and conversation.wake.answers_next:
        wakes.accept(conversation, moment)


def _turn_ended(conversation: Conversation, turn: TurnEnded, moment: Moment) -> None:
    text = backing.spoken_text(turn, moment.settings)
    turn = replace(turn, text=text, user_text=turn.user_text or conversation.request)
    conversation.busy_until, conversation.request = None, ""
    conversation.backing = backing.track(conversation.backing, turn, moment.settings)
    turn = replace(turn, backing=conversation.backing)
    # A reply may be heard twice: by the wake's sender, and as a turn end.
    if digest("reply", wakes.wake_named(turn), turn.text.strip()) not in conversation.seen:
        _read(conversation, turn, moment)
    if turn.can_continue and any(o.due_at and o.due_at < turn.at for o in conversation.open_oaths):
        conversation.look_at = turn.at + HOOK_FIRST


def _reset(conversation: Conversation, event: Reset) -> None:
    for oath in conversation.open_oaths:
        lifecycle.move(oath, Status.CANCELLED, event.at, "the person reset the conversation")
    conversation.wake = conversation.busy_until = None
    conversation.backing, conversation.request = [], ""


def _read(conversation: Conversation, turn: TurnEnded, moment: Moment) -> None:
    """Settles the open oaths by what the agent said, and makes oaths of its other promises."""
    wake = conversation.wake if conversation.wake and _answers(turn, conversation.wake) else None
    marked = bool(wake or wakes.wake_named(turn)) or _bears(turn, PROMPT_MARKER) or _bears(turn, REPLY_MARKER)
    if wake:
        _is_first(conversation, "reply", wake.id, turn.text.strip())
        wakes.accept(conversation, moment)
    if turn.interrupted:
        if wake:
            wakes.unanswered(conversation, moment, "its turn was cut short")
        return
    if marked:
        turn = replace(turn, user_text="", automatic=True)

    settings = moment.settings
    now = turn.at.astimezone(settings.zone)
    found = detect(turn.text, now=now, settings=settings, user_text=turn.user_text)
    # With `ngramFilter` off every message is a candidate, and most are no promise to settle by.
    promises = [promise for promise in found.promises if promise.score > settings.ngram_threshold]

    earlier = _last_woken(conversation, wakes.wake_named(turn)) if marked and not wake else []
    woken = conversation.woken_oaths if wake else [oath for oath in earlier if _takes_late_reply(oath, turn)]
    others = [oath for oath in conversation.open_oaths if all(oath is not each for each in woken)]
    settlements = settle_reply(woken, turn.text, promises) if woken else []
    # For the other oaths, a wake is a question about something else.
    asked = " ".join(oath.promise.text for oath in woken or earlier)
    aside = replace(turn, user_text=asked, wake_id=wake.id if wake else "earlier") if marked else turn
    for settlement in settlements:
        _settle_woken(conversation, settlement, turn, moment)
    if wake:
        conversation.wake = None
    unwoken = settle_turn(others, aside, _untaken(promises, settlements))
    for settlement in _in_own_words(unwoken):
        _settle(conversation, settlement, turn, moment)
    settlements += unwoken

    # Nothing with a marker starts a fresh budget of wakes, or a wake could beget wakes for ever.
    parent = _parent(woken or earlier) if marked else None
    if marked and parent is None:
        return
    if parent:
        turn = replace(turn, user_name=parent.made_to, user_id=parent.made_to_id)
    for promise in _untaken(found.promises, settlements):
        backed_by = backing.backing_for(promise, conversation.backing, turn)
        oaths.make(conversation, turn, promise, backed_by, parent, moment)
    for candidate in found.rejected:
        oaths.reject(conversation, turn, candidate, moment)


def _answers(turn: TurnEnded, wake: Wake) -> bool:
    if named := wakes.wake_named(turn):
        return named == wake.id
    is_out = wake.phase != Phase.WAITING or wake.may_have_arrived
    return wake.answers_next or (is_out and _bears(turn, REPLY_MARKER))


def _bears(turn: TurnEnded, marker: str) -> bool:
    """Inside a line of an answer to a person, a marker is only being talked about."""
    if marker not in turn.text:
        return False
    heads_a_line = re.search(rf"^\W{{0,20}}{re.escape(marker)}", turn.text, re.MULTILINE)
    is_asked = turn.user_text and not turn.automatic and PROMPT_MARKER not in turn.user_text[:20]
    return bool(heads_a_line) or not is_asked


def _untaken(promises: list[Promise], settlements: list[Settlement]) -> list[Promise]:
    return [promise for promise in promises if all(promise != each.promise for each in settlements)]


def _in_own_words(settlements: list[Settlement]) -> Iterator[Settlement]:
    """One promise may put off several oaths. They take its time, and keep the words that tell them apart."""
    takers = Counter(each.promise.text for each in settlements if each.promise)
    for each in settlements:
        if each.promise and takers[each.promise.text] > 1:
            own = {"text": each.oath.promise.text, "condition": each.oath.promise.condition}
            yield replace(each, promise=each.promise.model_copy(update=own))
        else:
            yield each


def _last_woken(conversation: Conversation, wake_id: str | None) -> list[Oath]:
    """The oaths of a wake that is no longer under way: the one named, or else the latest."""
    sent = [
        (step.at, oath)
        for oath in conversation.oaths
        for step in oath.history
        if step.status == Status.DELIVERING and step.reason.startswith(wake_id or "wake_")
    ]
    latest = max((at for at, _ in sent), default=None)
    return list({oath.id: oath for at, oath in sent if at == latest}.values())


def _takes_late_reply(oath: Oath, turn: TurnEnded) -> bool:
    """A reply that names a wake shows that it arrived, though no try was confirmed."""
    has_arrived = oath.wakes > 0 or wakes.wake_named(turn) is not None
    return has_arrived and oath.status in (Status.PENDING, Status.QUEUED)


def _parent(candidates: list[Oath]) -> Oath | None:
    """What the person has cancelled has no heirs: "I'll look again" must not bring it back."""
    living = (oath for oath in candidates if oath.spent and oath.status != Status.CANCELLED)
    return max(living, key=lambda oath: oath.spent, default=None)


def _settle_woken(
    conversation: Conversation, settlement: Settlement, turn: TurnEnded, moment: Moment
) -> None:
    oath, promise = settlement.oath, settlement.promise
    if settlement.fate == Fate.KEPT:
        ending = Status.DELIVERED if oath.status == Status.DELIVERING else Status.KEPT
        oaths.close(oath, ending, turn.at, settlement.reason, turn.text)
        return
    if oath.status == Status.PENDING and not (promise and promise.due_at):
        return  # Its recheck is set already.
    if promise:
        # Its words stay: "I'll look again" would not tell the next wake what is owed.
        oath.backing = backing.renewed(oath.backing, promise, conversation.backing, turn)
    due = timing.recheck_due(oath, promise, turn.at, moment.settings)
    oaths.set_due(oath, due, turn.at, f"woken, and gave no result: {settlement.reason}")


def _settle(conversation: Conversation, settlement: Settlement, turn: TurnEnded, moment: Moment) -> None:
    oath = settlement.oath
    if settlement.fate == Fate.CALLED_OFF:
        lifecycle.move(oath, Status.CANCELLED, turn.at, settlement.reason)
    elif oath.status == Status.DELIVERING:
        return  # A wake is out, and only its reply settles it.
    elif settlement.fate == Fate.KEPT:
        oaths.close(oath, Status.KEPT, turn.at, settlement.reason, turn.text)
    elif settlement.fate == Fate.RESTATED:
        _restate(conversation, settlement, turn, moment)
    else:
        lifecycle.note(oath, turn.at, settlement.reason)
        _follow_job(conversation, oath, turn, moment)
    if settlement.unsure and moment.settings.llm_confirm:
        moment.doubts.append(Doubt(oath, turn.text))


def _restate(conversation: Conversation, settlement: Settlement, turn: TurnEnded, moment: Moment) -> None:
    oath, promise = settlement.oath, settlement.promise
    if not (promise and promise.due_at) and oath.stated and oath.due_at and oath.due_at > turn.at:
        lifecycle.note(oath, turn.at, f"{settlement.reason}; the stated time holds")
        return
    if promise:
        if promise.trigger == Trigger.NOW and oath.promise.trigger == Trigger.EVENT:
            # "Deploying now" about work that is under way is no turn that stopped short.
            promise = promise.model_copy(update={"trigger": Trigger.EVENT})
        oaths.reword(oath, promise, turn)
    else:
        promise = oath.promise.model_copy(update={"due_at": None, "trigger": Trigger.EVENT})
    oath.backing = backing.renewed(oath.backing, promise, conversation.backing, turn)
    due = timing.first_due(promise, oath.backing, turn.at, moment.settings)
    oaths.set_due(oath, due, turn.at, settlement.reason)


def _follow_job(conversation: Conversation, oath: Oath, turn: TurnEnded, moment: Moment) -> None:
    """A recurring job that is still bringing the agent back goes on backing its oath."""
    job = next((each for each in conversation.backing if oath.backing and each.id == oath.backing.id), None)
    if not (job and oath.due_at and (job.fires_at or (job.recurring and turn.automatic))) or oath.stated:
        return
    due = timing.defer(timing.Due(oath.due_at, ""), job, turn.at, moment.settings)
    if due.at > oath.due_at:
        oath.backing, oath.due_at = job, due.at
        lifecycle.move(oath, Status.PENDING, turn.at, "its scheduled job will fire again")
