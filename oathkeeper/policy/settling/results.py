"""Whether an ordinary turn gives an oath's result, a part of it, or word that the work goes on."""

from oathkeeper.model import Promise, Trigger
from oathkeeper.policy import words
from oathkeeper.policy.settling.hearing import FULL_REPORT, Floor, Hearing
from oathkeeper.policy.statements import Says, Statement, edges, outside
from oathkeeper.policy.subject import awaits_several, is_reminder, parts
from oathkeeper.policy.terms import numbered, plain, terms


def under_way(hearing: Hearing, new: list[Promise]) -> Statement | None:
    """The clause that says that the work goes on. `new` are promises about other things."""
    if not hearing.mine:
        return None
    subject = hearing.subject
    if hearing.floor is Floor.ASKED and hearing.said and words.DENIAL.match(plain(hearing.said[0].text)):
        return hearing.said[0]
    is_over = hearing.floor is Floor.SUMMONED and hearing.has_ended and not hearing.turn.backing
    near_edge = edges(hearing.said)
    if is_over:
        # Nothing is running, so "3 of 80" and a report's "2 items pending" are findings.
        is_report = len(hearing.said) >= FULL_REPORT
        near_edge = [hearing.said[0], hearing.said[-1]] if is_report else near_edge
        near_edge = [each for each in near_edge if words.RUNNING.search(plain(each.text)) or not each.terms]
    for statement in outside(hearing.mine, new):
        if statement.says is Says.UNDER_WAY and statement in near_edge:
            is_whole_message = len(hearing.said) <= 2 and not _saying(hearing.mine, Says.ENDED)
            if is_whole_message or statement.topic & subject.named or subject.knows(statement.topic):
                return statement
    return None


def result(hearing: Hearing, new: list[Promise]) -> Statement | None:
    """The clause that gives the result, or the first of those that do."""
    promise = hearing.oath.promise
    if is_reminder(promise):
        return _reminder(hearing)
    if not hearing.mine:
        return None
    mine = outside(hearing.mine, new)
    wording = plain(promise.text)
    is_appointment = hearing.is_early and not words.DEADLINE.search(wording)
    is_watched = bool(hearing.oath.backing and hearing.oath.backing.recurring and not promise.due_at)
    if hearing.floor is Floor.SUMMONED and not is_watched:
        found = [each for each in mine if each.is_assertion or each.says is Says.UNDER_WAY]
    elif hearing.floor is Floor.ASIDE:
        found = _in_passing(hearing, mine)
    else:
        found = _on_return(hearing, mine)
    # A look that was promised for a later time is still owed then, unless the matter is over.
    if is_watched or (is_appointment and (hearing.is_prompted or words.AGAIN.search(wording))):
        found = _saying(found, Says.ENDED)
    return next(iter(_saying(found, Says.ENDED) + found), None)


def is_partial(hearing: Hearing, given: Statement) -> bool:
    """Whether the oath waits for more than this result."""
    promise, subject = hearing.oath.promise, hearing.subject
    is_all = any(
        words.WHOLE.search(plain(statement.text)) and subject.knows(statement.topic)
        for statement in _saying(hearing.mine, Says.ENDED, Says.REPORT)
    )
    is_several = awaits_several(promise, subject) or not all(part & hearing.heard for part in parts(promise))
    if hearing.running:
        is_named = given.says is Says.ENDED and subject.is_named_in(given.terms)
        others = hearing.running if hearing.has_ended else []
        is_several |= any(terms(task.description) & subject.awaited for task in others)
        return is_several or not (is_all or is_named)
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
    is_due = hearing.oath.promise.due_at is not None and not hearing.is_prompted
    for statement in hearing.said:
        names_it = statement.terms & hearing.subject.named and not hearing.subject.is_other(statement.text)
        is_summoned = hearing.floor is Floor.SUMMONED and statement.says is not Says.COURTESY
        if is_summoned or (names_it and (is_reminding or is_due)):
            return statement
    return None


def _on_return(hearing: Hearing, mine: list[Statement]) -> list[Statement]:
    """The agent came back, or was asked: any finding will do, unless it has a subject of its own."""
    subject = hearing.subject
    is_lookup = hearing.oath.promise.trigger is not Trigger.EVENT
    # With no prompt known, the turn may be the answer to a question that only shares a word with the oath.
    is_sure = hearing.floor is not Floor.RETURNED or hearing.turn.automatic or bool(hearing.prompt)
    is_report = len(hearing.said) >= FULL_REPORT and subject.is_named_in(hearing.heard)
    found = []
    for statement in _saying(mine, Says.ENDED, Says.REPORT, Says.FACT):
        shared = statement.terms & subject.named
        # "I looked: 300 rows" reports on a job without saying that it is over.
        is_finding = statement.says is Says.REPORT and (
            is_lookup or words.FINDING.search(plain(statement.text))
        )
        if statement.says is Says.ENDED or is_finding:
            counts = is_sure or bool(shared or statement.topic & subject.around) or not statement.topic
        elif hearing.floor is Floor.ASKED:
            # Asked how a job is going, a bare figure is progress as often as it is the outcome.
            is_yes = bool(words.ASSENT.match(plain(statement.text))) and "still" not in plain(hearing.prompt)
            counts = is_lookup or is_yes or is_report or (statement.has_value and hearing.has_ended)
        elif statement.has_value:
            counts = is_sure or (bool(statement.terms & subject.around) and (is_lookup or hearing.has_ended))
        else:
            is_on_time = hearing.oath.promise.due_at is not None and not hearing.is_early
            is_enough = hearing.turn.automatic or is_on_time or (is_lookup and len(shared) > 1)
            counts = is_report or bool(shared and is_enough)
        if counts:
            found.append(statement)
    return found


def _in_passing(hearing: Hearing, mine: list[Statement]) -> list[Statement]:
    """The agent was answering something else, and its report of that work may use the oath's words too."""
    subject = hearing.subject
    is_lookup = hearing.oath.promise.trigger is not Trigger.EVENT
    is_brief = len(hearing.said) < FULL_REPORT
    found = []
    for statement in mine:
        is_announced = bool(words.FOLLOWING_UP.search(plain(statement.text)))
        is_certain = is_announced or bool(numbered(statement.terms) & subject.named)
        is_unasked = subject.is_named_in(statement.terms - hearing.asked)
        is_own = not statement.terms & hearing.foreign
        if statement.says is Says.ENDED:
            # After another question, a bare "it" means what was asked about.
            what = statement.topic or (frozenset() if hearing.foreign else statement.terms)
            is_it = what & (subject.awaited or subject.named) and subject.knows(what)
            is_plain = is_it and (is_brief or subject.is_named_in(what)) and (is_own or what - hearing.asked)
            counts = is_certain or bool(is_plain) or (is_brief and is_own and subject.is_named_in(what))
        elif statement.says is Says.REPORT or (statement.says is Says.FACT and statement.has_value):
            is_asked_again = not hearing.foreign and subject.is_named_in(statement.terms)
            is_answer = is_lookup and is_brief and is_own and (is_unasked or is_asked_again)
            counts = is_answer or (is_announced and is_unasked)
        else:
            counts = False
        if counts:
            found.append(statement)
    return found
