"""Telling a wait from a plan for when the person is back, where the runtime shows all that is running."""

import re

from oathkeeper.lang.progress import says
from oathkeeper.model.events import TurnEnded
from oathkeeper.model.records import FoundPromise, Trigger
from oathkeeper.settle.hearing import FULL_REPORT
from oathkeeper.settle.statements import Says, statements

_PLAIN_FUTURE = "I will"
_COMES_BACK = "comes back"


def is_next_step(promise: FoundPromise, turn: TurnEnded) -> bool:
    """A full report names what comes next, while nothing runs, is said to, or is to be reported."""
    signals = {each.name for each in promise.signals}
    if not turn.hears_ends or any(each.is_live for each in turn.backing) or turn.watches:
        return False
    if (
        promise.trigger not in (Trigger.EVENT, Trigger.OPEN)
        or _PLAIN_FUTURE not in signals
        or _COMES_BACK in signals
    ):
        return False
    paragraphs = re.split(r"\n\s*\n", re.sub("[*`]", "", turn.text[-4000:]))
    around = next(
        (each for each in reversed(paragraphs) if promise.text.replace("`", "")[:30] in each), turn.text
    )
    if says("ci", around) or any(
        each.says is Says.UNDER_WAY or each.has("starting") for each in statements(around)
    ):
        return False
    return len(statements(turn.text)) >= FULL_REPORT
