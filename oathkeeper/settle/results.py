"""Whether an ordinary turn gives an oath's result, a part of it, or word that the work goes on."""

from oathkeeper.model.records import Promise, Trigger
from oathkeeper.settle import words
from oathkeeper.settle.hearing import FULL_REPORT, Floor, Hearing
from oathkeeper.settle.statements import Says, Statement, edges, outside
from oathkeeper.settle.subject import (
    awaits_person,
    awaits_several,
    is_handed_over,
    is_reading,
    is_reminder,
    owes_answer,
    parts,
)
from oathkeeper.settle.terms import WORKERS, Terms, numbered, plain, terms

_ROUTINE_CHECKS = terms(words.ROUTINE_CHECKS)


def under_way(hearing: Hearing, new: list[Promise]) -> Statement | None:
    """The clause that says that the work goes on. `new` are promises about other things."""
    if not hearing.mine:
        return None
    subject, said = hearing.subject, hearing.said
    if hearing.floor is Floor.ASKED and not hearing.is_over:
        # To "is it still going?", "no" is no denial.
        answer = words.ASSENT if "still" in plain(hearing.prompt) else words.DENIAL
        if denial := next((each for each in (said[0], said[-1]) if answer.match(plain(each.text))), None):
            return denial
    if is_handed_over(hearing.oath.promise, subject, said):
        return None
    near_edge = edges(said)
    if hearing.is_over:
        # Nothing is running, so "3 of 80" and a report's "2 items pending" are findings.
        near_edge = [said[0], said[-1]] if len(said) >= FULL_REPORT else near_edge
        near_edge = [each for each in near_edge if words.RUNNING.search(plain(each.text))]
    mine = outside(hearing.mine, new)
    is_whole_message = len(said) <= 2 and not _saying(mine, Says.ENDED)
    for statement in _saying(mine, Says.UNDER_WAY):
        if statement not in near_edge or is_reading(hearing.oath.promise, statement):
            continue
        if subject.is_fulfilled_by(statement):
            continue
        if not statement.topic or words.AT_IT.search(plain(statement.text)):
            return statement
        # Further into an answer, "the pod is waiting for a node" is what was found.
        if hearing.oath.promise.trigger is Trigger.OPEN and _saying(said[: said.index(statement)], Says.FACT):
            continue
        if subject.knows(statement.topic):
            return statement
        if hearing.is_over:
            is_headline = statement is said[0] and len(statement.topic - subject.around) == 1
            if is_headline or (statement.terms - statement.topic) & subject.named:
                return statement
        elif is_whole_message or statement.topic & subject.named:
            return statement
    return None


def result(hearing: Hearing, new: list[Promise]) -> Statement | None:
    """The clause that gives the result, or the first of those that do."""
    promise, own = hearing.oath.promise, hearing.oath.backing
    if is_reminder(promise):
        return _reminder(hearing)
    mine = outside(hearing.mine, new)
    wording = plain(promise.text)
    is_appointment = hearing.is_early and not words.DEADLINE.search(wording)
    is_watched = bool(own and own.recurring and not promise.due_at)
    if hearing.floor is Floor.ASIDE:
        found = [each for each in mine if _is_given_in_passing(hearing, each)]
    elif hearing.floor is Floor.SUMMONED or hearing.is_over:
        found = _saying(mine, Says.ENDED, Says.REPORT, Says.FACT, Says.UNDER_WAY)
    else:
        found = [each for each in mine if _is_given(hearing, each)]
    # A look that was promised for a later time is still owed then, unless the matter is over.
    if is_watched or (is_appointment and (hearing.is_prompted or words.AGAIN.search(wording))):
        found = [each for each in _saying(found, Says.ENDED) if _is_about_awaited(hearing, each)]
    return next(iter(_saying(found, Says.ENDED) + found), None)


def is_partial(hearing: Hearing, given: Statement) -> bool:
    """Whether the oath waits for more than this result."""
    promise, subject = hearing.oath.promise, hearing.subject
    is_all = any(
        words.WHOLE.search(plain(statement.text)) and subject.knows(statement.topic)
        for statement in _saying(hearing.mine, Says.ENDED, Says.REPORT)
    )
    is_several = awaits_several(promise, subject) or not all(part & hearing.heard for part in parts(promise))
    if not is_all and words.THEY.search(plain(promise.text)) and len(hearing.said) < FULL_REPORT:
        ended = frozenset().union(*(each.terms for each in _saying(hearing.mine, Says.ENDED)))
        if numbered(ended) and numbered(subject.around & hearing.heard) - ended:
            return True
    if hearing.running:
        # The runtime says that work goes on, and only plain words outweigh that.
        is_named = given.says is Says.ENDED and subject.is_named_in(given.terms)
        others = hearing.running if hearing.has_ended or hearing.is_notice else []
        is_several |= any(terms(task.description) & subject.awaited for task in others)
        return is_several or not (is_all or is_named) or (hearing.is_notice and not hearing.has_ended)
    if is_all or hearing.oath.backing:
        return False
    return is_several and len(hearing.said) < FULL_REPORT


def _saying(statements: list[Statement], *kinds: Says) -> list[Statement]:
    return [statement for statement in statements if statement.says in kinds]


def _reminder(hearing: Hearing) -> Statement | None:
    """A reminder is kept by saying it at its time. Talking of the matter before then is not that."""
    if hearing.is_early:
        return None
    is_reminding = bool(words.REMINDING.search(plain(hearing.turn.text[:2000])))
    is_due = hearing.is_due and not hearing.is_prompted
    is_about_it = hearing.asked & hearing.subject.goal or (hearing.speaks_up and not hearing.subject.named)
    is_cued = hearing.floor is Floor.SUMMONED or (is_due and is_about_it)
    for statement in hearing.said:
        names_it = statement.terms & hearing.subject.named and not hearing.subject.is_other(statement.text)
        if (is_cued and statement.says is not Says.COURTESY) or (names_it and (is_reminding or is_due)):
            return statement
    return None


def _is_given(hearing: Hearing, statement: Statement) -> bool:
    """The agent came back, or was asked, and nothing shows whether the work is over but its words."""
    subject, promise, said = hearing.subject, hearing.oath.promise, plain(statement.text)
    if subject.is_fulfilled_by(statement) or is_reading(promise, statement):
        return True
    if not statement.is_assertion:
        return False
    if owes_answer(promise):
        # Any fact may be the answer, unless something else may have begun the turn.
        if hearing.is_prompted or hearing.speaks_up or (hearing.heard | hearing.asked) & subject.around:
            return True
        return not statement.topic and (statement.says is Says.ENDED or not hearing.prompt)
    if len(hearing.said) >= FULL_REPORT and subject.is_named_in(hearing.heard):
        return True
    is_asked = hearing.floor is Floor.ASKED
    if is_asked and words.ASSENT.match(said):
        return True
    if not (is_asked or _is_about_awaited(hearing, statement)):
        return False
    if statement.says is Says.ENDED or words.FINDING.search(said):
        return True
    if awaits_person(promise) and not words.OWN_DOING.match(said):
        return statement.says is Says.REPORT or statement.has_value or hearing.is_unprompted
    # Asked how a job is going, a bare figure is progress as often as it is the outcome.
    if not hearing.is_unprompted or words.UNREAL.search(said):
        return False
    if hearing.turn.automatic:
        verb = words.PARTICIPLE.search(plain(promise.condition or ""))
        if verb and not (hearing.is_notice or terms(verb[1]) <= hearing.asked):
            return False  # A push to a branch is not its merge.
        return statement.has_value or bool(statement.terms & subject.around)
    is_the_event = subject.awaited <= statement.terms and subject.knows(statement.terms)
    return is_the_event or (
        statement.has_value and (hearing.speaks_up or subject.is_named_in(statement.terms))
    )


def _is_about_awaited(hearing: Hearing, statement: Statement) -> bool:
    """News of the same affair is not yet the event: an order is confirmed before it is delivered."""
    subject = hearing.subject
    if statement.says is Says.ENDED and not statement.topic - WORKERS:
        return True
    about = statement.terms | hearing.asked
    if about & (subject.named - WORKERS or subject.named) or about & _wished_for(hearing.oath.request):
        return True
    promise = hearing.oath.promise
    is_vague = awaits_person(promise) or not (subject.awaited - WORKERS or promise.due_at)
    return bool((is_vague or hearing.is_notice) and about & subject.around)


def _wished_for(request: str) -> Terms:
    """The event in the person's words: "tell me when the site is back"."""
    wish = words.WISH.search(plain(request))
    return terms(wish[1]) if wish else frozenset()


def _is_given_in_passing(hearing: Hearing, statement: Statement) -> bool:
    """The agent was answering something else, and its report of that work may use the oath's words too."""
    if not statement.is_assertion:
        return False
    subject, said = hearing.subject, plain(statement.text)
    is_brief = len(hearing.said) < FULL_REPORT
    # A long report says "also" of its own work too.
    is_announced = bool(words.FOLLOWING_UP.search(said)) and (
        is_brief or hearing.is_over or subject.is_named_in(statement.terms)
    )
    is_own = not statement.terms & hearing.foreign
    volunteered = statement.terms & subject.named - hearing.asked - WORKERS
    if hearing.is_order and not is_announced:
        # Any piece of work may end with "All tests pass", and a draft or a long report may say anything.
        is_routine = statement.terms & subject.around <= _ROUTINE_CHECKS and words.PASSING.search(said)
        is_wordy = words.COMPOSING.search(plain(hearing.prompt)) or not is_brief
        if is_routine or (is_wordy and not hearing.is_over and not numbered(volunteered)):
            return False
    if hearing.is_news(statement) and (statement.says is Says.ENDED or not hearing.is_order):
        return True
    if statement.says is Says.ENDED:
        if is_announced or numbered(statement.terms) & subject.named:
            return True
        # After another question, a bare "it" means what was asked about.
        what = statement.topic or (frozenset() if hearing.foreign else statement.terms)
        is_it = what & (subject.awaited or subject.named) and subject.knows(what)
        is_plain = is_it and (is_brief or subject.is_named_in(what)) and (is_own or what - hearing.asked)
        is_named = is_own and ((is_brief and subject.is_named_in(what)) or (hearing.is_over and volunteered))
        return bool(is_plain or is_named)
    if statement.says is Says.FACT and not statement.has_value:
        return False
    is_due = owes_answer(hearing.oath.promise) or hearing.is_over
    if hearing.is_over and statement.says is Says.REPORT and statement.topic & volunteered:
        return True
    if is_announced and volunteered:
        return is_due or subject.is_named_in(volunteered)
    is_named = subject.is_named_in(statement.terms - hearing.asked if hearing.foreign else statement.terms)
    return is_due and is_brief and is_own and is_named
