"""Works out which speaker is the user, and so whose each line is."""

from collections import defaultdict
from dataclasses import replace

from oathkeeper.commitments import names
from oathkeeper.commitments.records import Owner
from oathkeeper.commitments.transcript import BadTranscript, Speaker, Transcript
from oathkeeper.model.text import one_line

_LISTED = 20


def assign_roles(transcripts: list[Transcript], me: str | None, *, insist: bool) -> list[Speaker]:
    """Gives every speaker of one file a role, and returns those who were taken for the user.

    With `insist`, a file that tells speakers apart and does not say which is the user is an error.
    """
    for transcript in transcripts:
        _unify(transcript)
    open_question = [each for each in transcripts if not any(line.speaker.is_user for line in each.lines)]
    speakers = list(dict.fromkeys(speaker for each in open_question for speaker in _everyone(each)))
    labelled = [each for each in speakers if each.label and each.role is Owner.UNKNOWN]
    named = _find(labelled, me) if me else []
    if len({each.id or names.fold(each.label) for each in named}) > 1:
        if insist:
            raise _unclear(f'"{one_line(me or "", 80)}" could be more than one speaker', named)
        named = []
    user = named
    # Omi calls its user by the account's name in one conversation and "User" in the next.
    if not named or all(each.format == "omi" for each in transcripts):
        user = named + [each for each in labelled if names.is_self(each.label) and each not in named]
    if insist and not user and _is_a_voice_note(open_question, labelled):
        user = labelled
    if insist and labelled and not user and not all(each.marks_user for each in open_question):
        why = f'"{one_line(me, 80)}" does not speak here' if me else "it does not say which speaker you are"
        raise _unclear(why, labelled)

    by_label = any(names.is_label(each.label) for each in user)

    def role(speaker: Speaker) -> Owner:
        if speaker in user:
            return Owner.USER
        # "Ines Duarte (phone)" may be the user again, and "Ines Duarte's guest" may not.
        if me and " " in me.strip() and not speaker.id and names.words(me) < names.words(speaker.label):
            return speaker.role
        # An unidentified voice may be the user's too, unless the user is one of the numbered voices.
        distinct = speaker.name or speaker.id or names.is_contact(speaker.label)
        return (
            Owner.OTHER
            if user and (distinct or (by_label and names.is_label(speaker.label)))
            else speaker.role
        )

    roles = {each: replace(each, role=role(each)) for each in speakers}
    for transcript in open_question:
        _swap(transcript, roles)
    return user


def _is_a_voice_note(transcripts: list[Transcript], labelled: list[Speaker]) -> bool:
    """True if it has a single voice, which the recorder could not name."""
    if len(labelled) != 1 or any(each.marks_user for each in transcripts):
        return False
    return not (labelled[0].name or labelled[0].id or names.is_contact(labelled[0].label))


def _everyone(transcript: Transcript) -> list[Speaker]:
    return [line.speaker for line in transcript.lines] + transcript.roster + transcript.addressed


def _swap(transcript: Transcript, speakers: dict[Speaker, Speaker]) -> None:
    for line in transcript.lines:
        line.speaker = speakers[line.speaker]
    transcript.roster = [speakers[each] for each in transcript.roster]
    transcript.addressed = [speakers[each] for each in transcript.addressed]


def _unify(transcript: Transcript) -> None:
    """Makes one speaker of a name in several spellings, unless ids tell its bearers apart."""
    namesakes = defaultdict(list)
    for speaker in dict.fromkeys(_everyone(transcript)):
        namesakes[names.fold(speaker.label), speaker.role].append(speaker)
    same: dict[Speaker, Speaker] = {}
    for group in namesakes.values():
        identified = [each for each in group if each.id]
        for each in group:
            same[each] = (
                each if len(identified) > 1 or (identified and not each.name) else (identified or group)[0]
            )
    _swap(transcript, same)


def _find(speakers: list[Speaker], me: str) -> list[Speaker]:
    wanted = names.fold(me)
    exact = [each for each in speakers if wanted in map(names.fold, (each.label, *each.aliases))]
    return exact or [each for each in speakers if each.name and names.matches(me, each.name)]


def _unclear(why: str, speakers: list[Speaker]) -> BadTranscript:
    labels = list(
        dict.fromkeys(
            f"{each.label} ({each.id})" if each.id and each.name else each.label for each in speakers
        )
    )
    listed = ", ".join(labels[:_LISTED]) + (f" and {len(labels) - _LISTED} more" if labels[_LISTED:] else "")
    return BadTranscript(f'{why}; pass --me, or set "me", to one of: {listed}.')
