"""What a later turn, or the reply to a wake, means for each open oath.

A spare wake is cheaper than a broken promise, so an oath is closed only on evidence, and how much it
takes depends on why the agent spoke (`hearing.Floor`). The reply to a wake is the other way round: the
agent was asked for the result, so it is one unless it says otherwise.
"""

from dataclasses import dataclass
from enum import StrEnum

from oathkeeper.model.events import TurnEnded
from oathkeeper.model.records import Oath, Promise, Trigger
from oathkeeper.model.text import one_line
from oathkeeper.settle.calling_off import called_off
from oathkeeper.settle.hearing import ELSEWHERE, Floor, Hearing, hearings
from oathkeeper.settle.replies import Reply, replies
from oathkeeper.settle.restating import restates
from oathkeeper.settle.results import is_partial, result, under_way
from oathkeeper.settle.statements import excuse, is_silence, unmarked


class Fate(StrEnum):
    KEPT = "kept"
    RESTATED = "restated"
    CALLED_OFF = "called_off"
    UNTOUCHED = "untouched"


@dataclass(frozen=True)
class Settlement:
    oath: Oath
    fate: Fate
    reason: str
    promise: Promise | None = None
    """The new wording, when restated by a detected promise. None for a bare "still running"."""
    unsure: bool = False
    """Left open, but near enough that a language model should look."""


def settle_turn(oaths: list[Oath], turn: TurnEnded, promises: list[Promise]) -> list[Settlement]:
    """One settlement for each oath. Those of `promises` that none takes are new."""
    return [_settle(hearing, promises) for hearing in hearings(oaths, turn)]


def settle_reply(oaths: list[Oath], text: str, promises: list[Promise]) -> list[Settlement]:
    """One settlement for each oath of a wake. `KEPT` means that the reply gave its result."""
    if is_silence(text):
        return [Settlement(oath, Fate.UNTOUCHED, "the reply said nothing") for oath in oaths]
    return [_answer(reply, text) for reply in replies(oaths, text, promises)]


def _settle(hearing: Hearing, promises: list[Promise]) -> Settlement:
    oath = hearing.oath
    if repeated := next((promise for promise in promises if restates(hearing, promise)), None):
        return Settlement(oath, Fate.RESTATED, f"restated: {_quote(repeated.text)}", repeated)
    if call := called_off(hearing):
        return Settlement(oath, Fate.CALLED_OFF, f"the person called it off: {_quote(call)}")
    if error := excuse(hearing.said, hearing.subject.named):
        return Settlement(oath, Fate.UNTOUCHED, f"a later turn could not answer: {_quote(error.text)}")
    if going := under_way(hearing, promises):
        return Settlement(oath, Fate.RESTATED, f"still under way: {_quote(going.text)}")
    if given := result(hearing, promises):
        if hearing.successor and not promises and not hearing.is_prompted:
            # With no new promise to take it over, only this oath would bring the person its outcome.
            reason = f"the work goes on in {_quote(hearing.successor.description)}"
            return Settlement(oath, Fate.RESTATED, reason, unsure=True)
        if not is_partial(hearing, given):
            return Settlement(oath, Fate.KEPT, f"a later turn gave the result: {_quote(given.text)}")
        return Settlement(oath, Fate.RESTATED, f"only a part is in: {_quote(given.text)}")
    if hearing.said and hearing.floor is Floor.ASKED and oath.promise.trigger is Trigger.EVENT:
        # The person has just been told how it stands, so the wait starts again.
        reason = f"asked, and gave no clear result: {_quote(hearing.said[0].text)}"
        return Settlement(oath, Fate.RESTATED, reason, unsure=True)
    if hearing.said and (hearing.floor is not Floor.ASIDE or hearing.heard & hearing.subject.named):
        return Settlement(oath, Fate.UNTOUCHED, "a later turn gave no clear result", unsure=True)
    if not (hearing.asked or hearing.heard):
        return Settlement(oath, Fate.UNTOUCHED, "a later turn said nothing of it")
    return Settlement(oath, Fate.UNTOUCHED, ELSEWHERE, unsure=bool(hearing.said) and not hearing.is_prompted)


def _answer(reply: Reply, text: str) -> Settlement:
    oath = reply.oath
    if reply.passes_over():
        return Settlement(oath, Fate.UNTOUCHED, "the reply passed this promise over")
    if promise := reply.repeated():
        return Settlement(oath, Fate.RESTATED, f"not yet: {_quote(promise.text)}", promise)
    if error := excuse(reply.mine, reply.subject.named):
        return Settlement(oath, Fate.UNTOUCHED, f"it could not answer: {_quote(error.text)}")
    if going := reply.under_way():
        return Settlement(oath, Fate.RESTATED, f"not yet: {_quote(going.text)}")
    if not reply.is_answer():
        return Settlement(oath, Fate.RESTATED, f"it only said {_quote(text)}")
    return Settlement(oath, Fate.KEPT, f"the woken agent answered: {_quote(text)}")


def _quote(text: str) -> str:
    return f"“{one_line(unmarked(text[:1000]), 160)}”"
