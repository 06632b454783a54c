"""Whether a new promise is an open oath said again. A wrong merge loses one, so doubt keeps them apart."""

from oathkeeper.detect.dedup import conflicts, same_promise
from oathkeeper.model.records import Promise
from oathkeeper.settle import words
from oathkeeper.settle.hearing import EARLY, Floor, Hearing
from oathkeeper.settle.results import under_way
from oathkeeper.settle.statements import Says, outside
from oathkeeper.settle.subject import Subject, is_reminder
from oathkeeper.settle.terms import WORKERS, numbered, plain, terms

_MOVING_TERMS = terms(words.MOVING_WORDS)


def restates(hearing: Hearing, promise: Promise) -> bool:
    old, subject = hearing.oath.promise, hearing.subject
    own = terms(promise.text) - WORKERS
    if own & hearing.rivals and not own & subject.named:
        return False
    new = Subject.said(promise, hearing.turn.text[-2000:], hearing.prompt if hearing.is_prompted else "")
    if _is_second_time(hearing, promise):
        return False
    if hearing.is_prompted and hearing.running and hearing.started:
        return False  # Its own task goes on, and the person has had another one started.
    if hearing.floor is Floor.SUMMONED:
        is_other = bool(numbered(own) and numbered(subject.named)) and subject.is_other(promise.text)
        return not is_other and not _moves_on(hearing, promise, new)
    if differ(old.text, promise.text) or subject.is_other(promise.text):
        return False
    if not own or (promise.condition and not new.awaited and subject.knows(own)):
        return _continues_it(hearing, new)
    shared = own & subject.named
    if is_reminder(old) or is_reminder(promise):
        return bool(shared) and (subject.knows(own) or new.knows(terms(old.text)))
    is_about_prompt = bool(new.named & hearing.foreign)
    if is_about_prompt and (subject.is_other(new.wording) or not subject.is_named_in(own)):
        return False
    if same_promise(old.text, promise.text) and (new.awaited or not is_about_prompt):
        return True
    if hearing.floor is Floor.ASIDE:
        return (
            subject.is_named_in(own)
            and not own & hearing.foreign
            and len(own - subject.around) <= len(shared)
        )
    if subject.knows(own) or (new.awaited - WORKERS and new.awaited <= subject.named):
        return True
    is_given_floor = hearing.floor is Floor.ASKED or hearing.turn.automatic
    goes_on = any(statement.says is Says.UNDER_WAY for statement in hearing.mine)
    return (
        (is_given_floor or goes_on)
        and not _moves_on(hearing, promise, new)
        and bool(new.named & subject.named or hearing.floor is Floor.ASKED or not new.awaited - WORKERS)
    )


def differ(old: str, new: str) -> bool:
    """Each names a number or a name that the other lacks, leaving aside counts of progress."""
    return conflicts(words.COUNT.sub(" ", old), words.COUNT.sub(" ", new))


def _continues_it(hearing: Hearing, new: Subject) -> bool:
    """For a promise that names nothing: "I'll tell you when it's done" is about whatever led up to it."""
    subject = hearing.subject
    if hearing.floor is Floor.ASKED:
        return True
    if subject.is_other(new.wording) or differ(subject.wording, new.wording):
        return False
    if hearing.floor is Floor.ASIDE:
        is_nothing_new = not hearing.foreign - _MOVING_TERMS and subject.knows(new.named - hearing.asked)
        is_named = subject.is_named_in(new.named) and not hearing.foreign & hearing.heard
        return is_named or (is_nothing_new and hearing.is_topic)
    is_progress = any(each.says is Says.UNDER_WAY and subject.knows(each.topic) for each in hearing.mine)
    return is_progress or hearing.turn.automatic or subject.knows(new.named) or subject.is_named_in(new.named)


def _moves_on(hearing: Hearing, promise: Promise, new: Subject) -> bool:
    """The oath's own work has ended, and the promise is about the next thing."""
    others = outside(hearing.mine, [promise])
    has_ended = any(each.says is Says.ENDED and each.terms & hearing.subject.named for each in others)
    next_thing = (new.awaited or terms(promise.text)) - WORKERS
    if under_way(hearing, [promise]):
        return False
    return has_ended and bool(next_thing) and not next_thing & hearing.subject.named and not hearing.running


def _is_second_time(hearing: Hearing, promise: Promise) -> bool:
    """One thing promised for two times is two oaths, unless the second time moves the first."""
    old = hearing.oath.promise
    if not (old.due_at and promise.due_at and hearing.is_early) or abs(old.due_at - promise.due_at) <= EARLY:
        return False
    said = plain(f"{hearing.prompt} {promise.text}")
    if words.MOVING.search(said):
        return False
    is_added = hearing.is_prompted and bool(words.ADDING.search(plain(hearing.prompt)))
    return is_added or (is_reminder(old) and bool(terms(promise.text)))
