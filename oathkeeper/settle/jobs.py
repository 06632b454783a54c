"""A turn that leaves a long job running and promises nothing. The person still expects to hear its end."""

import re

from oathkeeper.config import Settings
from oathkeeper.lang.due import find_duration
from oathkeeper.lang.progress import says
from oathkeeper.model.events import TurnEnded
from oathkeeper.model.records import Backing, FoundPromise, Signal, Trigger
from oathkeeper.model.text import one_line
from oathkeeper.settle.statements import Says, statements
from oathkeeper.settle.subject import Subject
from oathkeeper.settle.work import backing_for

ENDING_CHARACTERS = 400


def running_job(turn: TurnEnded, settings: Settings) -> tuple[FoundPromise, list[Backing]] | None:
    """The message's last paragraph, as a promise, if it says that work runs and how long that will take."""
    ending = re.split(r"\n\s*\n", turn.text[-ENDING_CHARACTERS:].strip())[-1]
    if not settings.detects or not (turn.watches or re.search(r"\d", ending)) or says("service", ending):
        return None
    seconds = find_duration(ending)
    if not (seconds or turn.watches):
        return None
    said = statements(ending)
    is_running = any(each.says is Says.UNDER_WAY or each.has("starting") for each in said)
    if not is_running or any(each.says is Says.QUESTION or each.has("hands_over") for each in said):
        return None
    score = settings.ngram_threshold + 1
    promise = FoundPromise(
        text=one_line(ending, ENDING_CHARACTERS),
        trigger=Trigger.EVENT,
        score=score,
        signals=[Signal(name="a job is left running, and can be watched", weight=score)],
        expected_seconds=seconds,
    )
    return promise, backing_for(promise, Subject.said(promise, ending), turn, [])
