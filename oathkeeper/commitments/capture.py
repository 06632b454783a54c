"""From a transcript to its commitments, each with its owner, its counterparty and its cited lines."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from oathkeeper.commitments import names, speech
from oathkeeper.commitments.addressing import addressees
from oathkeeper.commitments.attribution import (
    UNATTRIBUTED,
    Counterparty,
    look_back,
    only_other_person,
    resolve_counterparty,
)
from oathkeeper.commitments.owing import Found, done_on_the_spot, still_owed
from oathkeeper.commitments.records import Commitment, Evidence, Owner, Person, Quote
from oathkeeper.commitments.transcript import ActionItem, Line, Speaker, Transcript
from oathkeeper.commitments.wording import plain, shorten
from oathkeeper.config import Settings
from oathkeeper.lang.due import find_due
from oathkeeper.model.records import digest

MAX_TEXT = 600
MAX_QUOTES = 20
OPENING = 60
WHOLE_LINE = 200
"""A longer line is cited only by the sentence that matters."""

Captured = tuple[Commitment, Evidence]
Progress = Callable[[int], None]
"""Told how many more lines are behind."""


def capture(
    transcript: Transcript, conversation_id: str, started_at: datetime, settings: Settings, progress: Progress
) -> list[Captured]:
    only_other = only_other_person(transcript.lines, transcript.roster)
    # Arithmetic within a zone would skip or repeat the hour in which the clocks change.
    start = started_at.astimezone(UTC)
    if transcript.items is None:
        found = _detected(transcript, start, only_other, settings, progress)
    else:
        places = {line.id: index for index, line in enumerate(transcript.lines)}
        found = (_recorded(item, transcript.lines, places, start, only_other) for item in transcript.items)
        progress(len(transcript.lines))
    by_id, repeats = {}, Counter[str]()
    for each in found:
        repeats[each.key] += 1
        by_id[digest(conversation_id, each.key, repeats[each.key])] = each
    return [_kept(each, commitment_id, conversation_id) for commitment_id, each in still_owed(by_id).items()]


def _recorded(
    item: ActionItem,
    lines: list[Line],
    places: dict[str | None, int],
    start: datetime,
    only_other: Speaker | None,
) -> Found:
    indexes = sorted({places[each] for each in item.cited_ids if each in places})
    cited = [lines[index] for index in indexes]
    before = look_back(lines, indexes[0], cited[0].start) if cited else []
    return Found(
        key=names.fold(item.description),
        owner=item.owner,
        description=item.description,
        said_at=_when(start, cited[0]) if cited else item.created_at or start,
        cited=cited,
        counterparty=resolve_counterparty(before + cited, only_other),
        due_at=item.due_at,
        due_certainty=item.due_certainty,
        context=item.context,
    )


def _detected(
    transcript: Transcript,
    start: datetime,
    only_other: Speaker | None,
    settings: Settings,
    progress: Progress,
) -> Iterator[Found]:
    lines, zone = transcript.lines, settings.zone
    present = any(each.is_user for each in [*(line.speaker for line in lines), *transcript.addressed])
    speakers = list(dict.fromkeys(line.speaker for line in lines))

    def clock(line: Line, place: int = 0) -> datetime:
        return _when(start, _cue_at(line, place)).astimezone(line.speaker.zone or zone)

    for index, line in enumerate(lines):
        progress(1)
        # What colleagues promise each other in a channel is none of the user's business.
        if line.borrowed or (line.speaker.role is Owner.OTHER and not present):
            continue
        promises = speech.find_promises(line.text, settings, partial(clock, line))
        if not promises and index and lines[index - 1].speaker != line.speaker:
            promises = speech.assent(line.text, lines[index - 1].text, partial(clock, line))
        for position, spoken in enumerate(promises):
            cue = _cue_at(line, spoken.place)
            text = line.text if len(line.text) <= WHOLE_LINE else spoken.sentence
            said = replace(line, text=text, start=cue.start, number=cue.number)
            before = look_back(lines, index, said.start)
            # Further into a turn, "it" is the speaker's own last subject.
            leans = spoken.leans_on_request and position == 0 and spoken.place <= OPENING
            asked = _request(transcript, index, before) if leans else None
            cited = [asked, said] if asked else [said]
            due_at, exchange = spoken.due_at, [*before, said]
            # A mere remark lends its subject, but not its time, and names its speaker only by the look-back.
            request = asked if asked and speech.request_in(asked.text) else None
            if request:
                due_at, exchange = due_at or find_due(request.text, clock(request)), before + cited
            meant = _meant(line, spoken.sentence, speakers)
            prompted = any(
                each.speaker != line.speaker and speech.request_in(each.text[-WHOLE_LINE:])
                for each in before[-1:]
            )
            yield Found(
                key=f"{line.speaker.id or names.fold(line.speaker.label)}: {names.fold(spoken.text)}",
                owner=line.speaker.role,
                description=f"{asked.text} — {spoken.text}" if asked else spoken.text,
                said_at=_when(start, said),
                cited=cited,
                counterparty=_counterparty(line.speaker, meant, exchange, only_other),
                due_at=due_at,
                due_certainty=None if not due_at else "tentative" if spoken.tentative else "confirmed",
                task=f"{asked.text} {spoken.task}" if asked else spoken.task,
                addressed=meant is not None or request is not None or prompted,
                done=done_on_the_spot(lines, index, spoken),
            )


def _meant(promise: Line, sentence: str, speakers: list[Speaker]) -> list[Speaker] | None:
    """Those who speak and whom the promise is addressed to. None if it is addressed to no one."""
    others = [each for each in speakers if each != promise.speaker]
    if promise.to:
        return [each for each in others if names.fold(promise.to) == names.fold(each.id or each.label)]
    return addressees(sentence, others)


def _counterparty(
    promiser: Speaker, meant: list[Speaker] | None, exchange: list[Line], only_other: Speaker | None
) -> Counterparty:
    """Whoever is addressed comes before whoever merely spoke just before."""
    near = {line.speaker for line in exchange} - {promiser}
    if meant and len(meant) > 1:
        meant = [each for each in meant if each in near]
    if promiser.is_user and meant is None:
        return resolve_counterparty(exchange, only_other)
    if promiser.is_user:
        return Counterparty(meant, "speaker") if meant and len(meant) == 1 and meant[0].name else UNATTRIBUTED
    if not promiser.name:
        return UNATTRIBUTED
    # Who spoke is certain. That they promised it to the user is so only if nobody else can be meant.
    listeners = near if meant is None else meant
    to_user = listeners and all(each.is_user for each in listeners)
    return Counterparty([promiser], "speaker" if to_user else "conversation")


def _cue_at(line: Line, place: int) -> Line:
    """Of the lines that were joined into this one, the one that holds that place."""
    return next((part for begins, part in reversed(line.parts) if begins <= place), line)


def _request(transcript: Transcript, index: int, before: list[Line]) -> Line | None:
    """Someone else's words that "I'll do that" answers: a request, or else what was said just before."""
    lines = transcript.lines
    speaker = lines[index].speaker
    previous = lines[index - 1] if index and lines[index - 1].speaker != speaker else None
    # In a chat, or with no clock, an answer is known by its place alone.
    untimed = [previous] if previous and (transcript.is_chat or previous.start == previous.end) else []
    for line in reversed(before + untimed):
        if line.speaker != speaker and (request := speech.request_in(line.text)):
            return replace(line, text=request)
    if (
        previous
        and (previous in before or previous.start is None)
        and (task := speech.last_sentence(previous.text))
    ):
        return replace(previous, text=task)
    return None


def _when(start: datetime, line: Line) -> datetime:
    return start + timedelta(seconds=line.start or 0)


def _kept(found: Found, commitment_id: str, conversation_id: str) -> Captured:
    people, basis = found.counterparty
    evidence = Evidence(
        quotes=[_quote(line) for line in found.cited[:MAX_QUOTES]],
        people=list(map(_person, people)),
        basis=basis,
    )
    if found.context:
        evidence["context"] = _bounded(found.context)
    if found.due_certainty:
        evidence["due_certainty"] = found.due_certainty
    commitment = Commitment(
        id=commitment_id,
        conversation_id=conversation_id,
        owner=found.owner,
        description=_bounded(found.description),
        created_at=found.said_at,
        due_at=found.due_at,
        names=[person["name"] for person in evidence["people"]],
    )
    return commitment, evidence


def _quote(line: Line) -> Quote:
    quote = Quote(speaker=line.speaker.label, text=_bounded(line.text))
    if line.start is not None:
        quote["seconds"] = round(line.start, 3)
    if line.number:
        quote["line"] = line.number
    if line.member:
        quote["member"] = plain(line.member)
    return quote


def _person(speaker: Speaker) -> Person:
    person = Person(name=speaker.name or "")
    if speaker.id:
        person["id"] = speaker.id
    return person


def _bounded(text: str) -> str:
    return shorten(plain(text[: 4 * MAX_TEXT]), MAX_TEXT)
