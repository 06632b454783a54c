"""Whether the person has let the agent off a promise."""

import re

from oathkeeper.settle import words
from oathkeeper.settle.hearing import Hearing
from oathkeeper.settle.statements import clauses
from oathkeeper.settle.terms import plain, terms

BRIEF = 200

_PHRASE_END = re.compile("[,，]")
_CALL_OFF_TERMS = terms(words.CALL_OFF_WORDS)


def called_off(hearing: Hearing) -> str | None:
    """The person's words, if they have."""
    if not hearing.is_prompted:
        return None
    return next((clause for clause in clauses(hearing.prompt) if _calls_off(hearing, clause)), None)


def _calls_off(hearing: Hearing, clause: str) -> bool:
    subject, said = hearing.subject, plain(clause)
    cue = words.CALLING_OFF.search(said)
    if (
        not cue
        or words.INSISTING.search(said)
        or subject.is_other(clause)
        or said.rstrip("?？").endswith("吗")
    ):
        return False
    if any(words.STANDING_DOWN.search(plain(s.text)) and subject.is_named_in(s.terms) for s in hearing.said):
        return True
    # What is called off stands in the cue's own phrase. After a comma comes the reason.
    lead = _PHRASE_END.split(said[: cue.start()])[-1]
    rest = _PHRASE_END.split(said[cue.end() :])[0]
    if words.SOMEONE_ELSE.search(lead):
        return False
    target = terms(lead + cue[0] + rest) - _CALL_OFF_TERMS
    if target:
        known = target & subject.around
        return bool(target & (subject.named | subject.goal)) and len(target - known) <= len(known) // 2
    if hearing.is_topic and hearing.said and not hearing.asked & hearing.rivals:
        # It names nothing, but the agent takes it to mean this oath.
        agreed = [each for each in hearing.said if words.STANDING_DOWN.search(plain(each.text))]
        if (agreed and hearing.is_over) or any(
            subject.knows(each.terms - _CALL_OFF_TERMS) for each in agreed
        ):
            return True
    if subject.is_named_in(hearing.asked) or (hearing.asked & subject.named and len(hearing.foreign) <= 3):
        return len(hearing.prompt) <= BRIEF
    # With nothing named, it means the oath only if it opens the message that follows the promise.
    is_opening = not terms(plain(hearing.prompt).partition(cue[0])[0])
    is_bare = is_opening and len(rest.split()) <= 3 and not hearing.asked & hearing.rivals
    return is_bare and hearing.is_topic and not _declines_offer(hearing, cue[0])


def _declines_offer(hearing: Hearing, cue: str) -> bool:
    """ "No need" after "Shall I also…?" turns down the offer, and leaves the promise."""
    after = hearing.oath.context.partition(hearing.oath.promise.text[:40])[2]
    return ("?" in after or "？" in after) and not words.LETTING_GO.search(cue)
