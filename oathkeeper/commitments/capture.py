"""From a transcript to its commitments, each with its owner, its counterparty and its cited lines."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from oathkeeper.commitments import names, speech
from oathkeeper.commitments.attribution import (
    LOOK_BACK_LINES,
    UNATTRIBUTED,
    Counterparty,
    look_back,
    only_other_person,
    resolve_counterparty,
)
from oathkeeper.commitments.records import Certainty, Commitment, Evidence, Owner, Person, Quote
from oathkeeper.commitments.transcript import ActionItem, Line, Speaker, Transcript
from oathkeeper.commitments.wording import plain, shorten
from oathkeeper.config import Settings
from oathkeeper.detect.due import find_due
from oathkeeper.model import digest

MAX_TEXT = 600
MAX_QUOTES = 20
WHOLE_LINE = 200
"""A longer line is cited only by the sentence that matters."""

Captured = tuple[Commitment, Evidence]
Progress = Callable[[int], None]
"""Told how many more lines are behind."""


@dataclass(frozen=True)
class _Found:
    key: str
    """Tells it from the others of its conversation, and comes out the same on every import."""
    owner: Owner
    description: str
    said_at: datetime
    cited: list[Line]
    counterparty: Counterparty
    due_at: datetime | None
    due_certainty: Certainty | None
    context: str | None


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
    captured, repeats, seen = [], Counter[str](), set()
    for each in found:
        repeats[each.key] += 1
        # Saying the same thing to the same people again makes no second commitment.
        sameness = (each.key, each.owner, each.description, each.due_at, *each.counterparty.people)
        if sameness not in seen:
            seen.add(sameness)
            captured.append(
                _kept(each, digest(conversation_id, each.key, repeats[each.key]), conversation_id)
            )
    return captured


def _recorded(
    item: ActionItem,
    lines: list[Line],
    places: dict[str | None, int],
    start: datetime,
    only_other: Speaker | None,
) -> _Found:
    indexes = sorted({places[each] for each in item.cited_ids if each in places})
    cited = [lines[index] for index in indexes]
    before = look_back(lines, indexes[0], cited[0].start) if cited else []
    return _Found(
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
) -> Iterator[_Found]:
    lines, zone = transcript.lines, settings.zone
    present = any(each.is_user for each in [*(line.speaker for line in lines), *transcript.addressed])
    for index, line in enumerate(lines):
        progress(1)
        # What colleagues promise each other in a channel is none of the user's business.
        if line.borrowed or (line.speaker.role is Owner.OTHER and not present):
            continue
        errand = (
            index > 0
            and lines[index - 1].speaker != line.speaker
            and speech.asks_an_errand(lines[index - 1].text)
        )
        for position, spoken in enumerate(speech.find_promises(line.text, settings, after_request=errand)):
            said = _part(line, spoken)
            before = look_back(lines, index, said.start)
            # A later sentence's "it" is more likely the speaker's own last subject.
            leans = spoken.leans_on_request and position == 0 and spoken.place < WHOLE_LINE
            asked = _request(lines, index, before) if leans else None
            cited = [asked, said] if asked else [said]
            clock = line.speaker.zone or zone
            due_at = find_due(spoken.text, _when(start, said).astimezone(clock))
            if asked and not due_at:
                due_at = find_due(asked.text, _when(start, asked).astimezone(asked.speaker.zone or zone))
            yield _Found(
                key=f"{line.speaker.id or names.fold(line.speaker.label)}: {names.fold(spoken.text)}",
                owner=line.speaker.role,
                description=f"{asked.text} — {spoken.text}" if asked else spoken.text,
                said_at=_when(start, said),
                cited=cited,
                counterparty=_counterparty(line.speaker, before + cited, only_other),
                due_at=due_at,
                due_certainty=None if not due_at else "tentative" if spoken.tentative else "confirmed",
                context=None,
            )


def _counterparty(promiser: Speaker, exchange: list[Line], only_other: Speaker | None) -> Counterparty:
    if promiser.is_user:
        return resolve_counterparty(exchange, only_other)
    if not promiser.name:
        return UNATTRIBUTED
    # Who spoke is certain. That they promised it to the user is so only if nobody else was in the exchange.
    listeners = {line.speaker for line in exchange} - {promiser}
    to_user = listeners and all(each.is_user for each in listeners)
    return Counterparty([promiser], "speaker" if to_user else "conversation")


def _part(line: Line, spoken: speech.Spoken) -> Line:
    """The line as it is cited, with the time and the place of the cue in which the promise begins."""
    cue = next((part for place, part in reversed(line.parts) if place <= spoken.place), line)
    text = line.text if len(line.text) <= WHOLE_LINE else spoken.words
    return replace(line, text=text, start=cue.start, number=cue.number)


def _request(lines: list[Line], index: int, before: list[Line]) -> Line | None:
    """Someone else's words that "I'll do that" answers: a request, or else what was said just before."""
    speaker = lines[index].speaker
    earlier = [
        line for line in reversed(lines[max(0, index - LOOK_BACK_LINES) : index]) if line.speaker != speaker
    ]
    for line in earlier:
        # In a thread, or with no clock, an answer is known by its place alone.
        near = line in before or (
            line is lines[index - 1] and (line.borrowed or line.start is None or line.start == line.end)
        )
        if near and (request := speech.request_in(line.text)):
            return replace(line, text=request)
    if earlier and earlier[0] is lines[index - 1] and (earlier[0] in before or earlier[0].start is None):
        task = speech.last_sentence(earlier[0].text)
        return replace(earlier[0], text=task) if task else None
    return None


def _when(start: datetime, line: Line) -> datetime:
    return start + timedelta(seconds=line.start or 0)


def _kept(found: _Found, commitment_id: str, conversation_id: str) -> Captured:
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
