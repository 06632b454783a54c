"""The person's word settles: they can call a promise off, forbid it, say that it is done, or move it."""

import re
from datetime import datetime

from oathkeeper.lang.due import find_due, without_times
from oathkeeper.lang.progress import Words, plain, says
from oathkeeper.lang.terms import terms
from oathkeeper.model.records import FoundPromise, Trigger
from oathkeeper.settle.hearing import Hearing
from oathkeeper.settle.repeating import next_time
from oathkeeper.settle.settlement import Fate, Settlement, quote
from oathkeeper.settle.statements import Says, Statement, Terms, statements
from oathkeeper.settle.subject import is_reminder

BRIEF = 200
"""A longer message that names no oath is about something else."""

_PHRASE_END = re.compile("[,，]")


def persons_word(hearing: Hearing) -> Settlement | None:
    if not hearing.is_prompted:
        return None
    if when := _new_time(hearing):
        promise = hearing.oath.promise.model_copy(update={"trigger": Trigger.TIME, "due_at": when})
        if pace := next((each for each in hearing.promises if next_time(each, hearing.now)), None):
            promise = pace  # Its words say how often.
        repeats = tuple(each for each in hearing.promises if each.due_at == when or not terms(each.text))
        return Settlement(Fate.MOVED, f"the person moved it: {quote(hearing.prompt)}", promise, repeats)
    for clause in statements(hearing.prompt):
        if clause.has("insisting") or hearing.subject.is_other(clause.terms):
            continue
        if _calls_off(hearing, clause) or _forbids(hearing, clause):
            reason = f"the person called it off: {quote(clause.text)}"
            return Settlement(Fate.CALLED_OFF, reason, takes=letting_go(hearing))
        if _has_done_it(hearing, clause):
            return Settlement(
                Fate.KEPT, f"the person has seen to it: {quote(clause.text)}", takes=letting_go(hearing)
            )
    return None


def withdrawal(hearing: Hearing) -> Statement | None:
    """The clause in which the agent says that it will not do what it promised."""
    for each in hearing.said if hearing.is_brief else hearing.said[:2]:
        cue = each.words.search("standing_down", each.text)
        if not cue or each.has("insisting") or each.says is Says.UNDER_WAY:
            continue
        phrase = _PHRASE_END.split(each.words.without("standing_down", each.text)[cue.start() :])[0]
        about, promised = terms(phrase), hearing.oath.promise.text
        is_the_reminder = is_reminder(hearing.oath.promise) and each.has("reminding") and hearing.is_topic
        if (about or is_the_reminder) and about <= terms(promised):
            return each
        # "It" is the deed if the verb is the promise's, or if the person has just named the deed.
        verb = each.words.without("it", phrase.strip().partition(" ")[0]).strip()
        is_deed = hearing.asked & _deed(hearing) or verb in plain(promised).split()
        if (
            hearing.is_topic
            and hearing.is_brief
            and each.words.search("it", phrase)
            and is_deed
            and len(about) <= 1
        ):
            return each
    return None


def letting_go(hearing: Hearing) -> tuple[FoundPromise, ...]:
    """ "I'll drop the reminder" is worded like a promise."""
    return tuple(each for each in hearing.promises if says("standing_down", each.text))


def _means_it(hearing: Hearing, named: Terms) -> bool:
    """The terms are the oath's; or there are none, and "it" can be nothing else."""
    if not named:
        return hearing.is_topic and len(hearing.prompt) <= BRIEF and not hearing.asked & hearing.rivals
    known = named & hearing.subject.around
    return bool(named & hearing.subject.named) and len(named - known) <= len(known) // 2


def _calls_off(hearing: Hearing, clause: Statement) -> bool:
    cue = clause.words.search("calling_off", clause.text)
    if not cue or (
        clause.text.endswith(("?", "？")) and not clause.has("for_the_person") and cue.start() > 12
    ):
        return False
    # What is called off stands in the cue's own phrase. After a comma comes the reason.
    rest = clause.words.without("calling_off", clause.text)
    lead, after = _PHRASE_END.split(rest[: cue.start()])[-1], _PHRASE_END.split(rest[cue.start() :])[0]
    if named := terms(lead + after):
        return _means_it(hearing, named)
    if hearing.subject.is_named_in(hearing.asked):
        return True
    # "No need" after "Shall I also…?" turns down the offer, and leaves the promise.
    offer = hearing.oath.context.partition(hearing.oath.promise.text[:40])[2]
    return _means_it(hearing, named) and not ({"?", "？"} & set(offer) and not clause.has("letting_go"))


def _forbids(hearing: Hearing, clause: Statement) -> bool:
    promised = terms(hearing.oath.promise.text)
    if order := clause.words.search("forbidding", clause.text):
        action, verb = terms(order[1]), order[1].split()[0]
        if not action:  # "Don't do that."
            return _means_it(hearing, action) and (
                verb in plain(hearing.oath.promise.text) or clause.has("it")
            )
        is_same_deed = _means_it(hearing, action - terms(verb)) and (not terms(verb) or clause.has("it"))
        is_promised = bool(terms(verb) & promised or (action & promised and is_same_deed))
        return is_promised and len(action - hearing.subject.around) <= 1 and not action & hearing.rivals
    if clause.has("objecting") and len(hearing.prompt) <= BRIEF and "?" not in hearing.prompt:
        # It must name what the agent would do: "Wait, the backup is slow" forbids nothing.
        return bool(hearing.asked & _deed(hearing)) and not hearing.promises
    return False


def _deed(hearing: Hearing) -> Terms:
    """What the agent would do, apart from what it waits for."""
    return terms(hearing.oath.promise.text) - terms(hearing.oath.promise.condition or "")


def _has_done_it(hearing: Hearing, clause: Statement) -> bool:
    """The agent's answer has the last word: "I already pushed a fix" may leave it waiting."""
    if len(hearing.promises) > len(letting_go(hearing)) or clause.text.endswith(("?", "？")):
        return False
    if is_reminder(hearing.oath.promise) and clause.says is Says.ENDED and not hearing.asked:
        return _means_it(hearing, hearing.asked)
    if (did := clause.words.search("did", clause.text)) and terms(did[1]) & _deed(hearing):
        return _means_it(hearing, clause.terms)
    if not clause.has("done_already"):
        return False
    named = terms(clause.words.without("done_already", clause.text))
    return _means_it(hearing, named) and (bool(named) or clause.has("it") or _means_it(hearing, clause.terms))


def _new_time(hearing: Hearing) -> datetime | None:
    prompt, words = hearing.prompt, Words.of(hearing.prompt)
    if len(prompt) > BRIEF or words.search("adding", prompt):
        return None
    if (shift := words.search("later_by", prompt)) and (stated := hearing.oath.promise.due_at):
        is_meant = _means_it(hearing, terms(words.without("later_by", words.without("moving", prompt))))
        return _first_time(_delays(shift[1] or shift[2], words), stated) if is_meant else None
    if not words.search("moving", prompt):
        return None
    asked, phrase = _time_in(prompt, words, hearing.now)
    if asked is None:
        return None
    rest = plain(prompt).replace(phrase, without_times(phrase)) if phrase else prompt
    # An excuse may come first, in a sentence of its own.
    rest = " ".join(each.text for each in statements(rest, words) if each.has("moving")) or rest
    named = terms(without_times(words.without("moving", rest)))
    if not (_means_it(hearing, named) or (not named and hearing.is_latest and hearing.oath.stated)):
        return None
    # The agent may know better what "at 10" means.
    return next((each.due_at for each in hearing.promises if each.due_at), asked)


def _time_in(prompt: str, words: Words, now: datetime) -> tuple[datetime | None, str]:
    target = words.search("moved_to", prompt)
    phrase = target[1] if target else ""
    return _first_time([phrase, prompt, *_delays(phrase, words)] if phrase else [prompt], now), phrase


def _delays(length: str, words: Words) -> list[str]:
    return [lead + length for lead in words.texts("delay")]


def _first_time(readings: list[str], now: datetime) -> datetime | None:
    return next(filter(None, (find_due(each, now) for each in readings)), None)
