"""Chats and logs whose every message has a time beside its sender: WhatsApp, Zoom's chat, and the like.

A message begins at its stamp, so whatever stands there before a colon is a sender, however odd the name.
"""

import re
from collections import Counter
from typing import NamedTuple

from oathkeeper.commitments.readers.headings import read_header
from oathkeeper.commitments.readers.sections import speech_only, without_markdown
from oathkeeper.commitments.readers.speakers import NOBODY, cast, prefix
from oathkeeper.commitments.readers.stamps import CLOCK, DATE, STAMP, TIME_OF_DAY, ZONE, Conventions, Stamp
from oathkeeper.commitments.readers.turns import rejoin, set_times, spread
from oathkeeper.commitments.transcript import BadTranscript, Line, Speaker, Transcript
from oathkeeper.commitments.vocabulary import any_of

# Between marks, a stamp may have a part of the day in any language.
_MARKED = (
    rf"(?:{DATE}[^\d\]]{{1,20}}{TIME_OF_DAY}[^\d:\]]{{0,20}}?"
    rf"|{TIME_OF_DAY}[^\d\]]{{1,12}}{DATE}|{STAMP}(?:{ZONE})?)"
)
# The chat of a recording in Zoom's cloud has tabs, here two spaces, around the name.
_ZOOM_CLOUD = re.compile(rf"(?P<stamp>{CLOCK})  (?P<name>\S.{{0,200}}?)(?P<rest>:(?:  .*)?)")
_SHAPES = [
    re.compile(shape)
    for shape in (
        _ZOOM_CLOUD,
        rf"[\[(](?P<stamp>{_MARKED})[\])]:?\s*(?:[-–|]\s+)?(?P<rest>.*)",
        rf"(?P<stamp>{_MARKED})\s+[-–—|]\s+(?P<rest>.*)",
        rf"(?P<stamp>{STAMP}{ZONE}),?\s+(?P<rest>.*)",
        rf"(?P<stamp>{STAMP})[,:]?\s+(?P<rest>.*)",
        rf"(?P<name>[^:]{{1,200}}?) [\[(](?P<stamp>{_MARKED})[\])](?P<rest>:.*)",
    )
]
_HAS_TIME = re.compile(r"\d(?:[:.]| ?h ?)\d")
_UNKNOWN_SHAPE = re.compile(rf"\W?(?:{DATE}|(?:\w+\W{{1,2}}){{0,4}}\d\d?:\d\d).{{1,100}}: ")
_NICK = re.compile(r"^<[ @+]?([^<>]{1,80})> ")
_ROUTE = re.compile(
    rf"{any_of('sent_by')}\s+(?P<name>.+?)(?:\s{any_of('sent_to')}\s+(?P<to>[^()]+?)\s*(?P<private>\(.*\))?)?",
    re.I,
)
# Zoom words a reply or a reaction in the sender's language, around a quotation that it mostly cuts short.
_QUOTE_END = r'["“”»](?: \w{1,4} [^\w\x00-\x7f]+(?: \w+)?)?$'
_QUOTES_ANOTHER = re.compile(
    rf'{any_of("quotes_a_message")}|[^"“„«]{{3,30}}["“„«].{{15,25}}(?:\.\.\.|…) ?{_QUOTE_END}', re.I
)


class _Message(NamedTuple):
    stamp: Stamp
    label: str
    said: str


def read(raw: list[str], conventions: Conventions) -> Transcript | None:
    """None if the file is laid out otherwise."""
    rows = without_markdown(raw)
    messages = _messages(rows)
    sent = {index: each for index, each in messages.items() if each.label}
    routed = all(_ROUTE.fullmatch(each.label) for each in sent.values())
    from_zoom = routed or all(_ZOOM_CLOUD.fullmatch(rows[index]) for index in sent)
    is_chat = from_zoom or all(each.stamp.day for each in sent.values())
    if not is_chat:
        rows = speech_only(raw)
        messages = {index: each for index, each in messages.items() if rows[index]}
    labels = {index: prefix(row)[0] for index, row in enumerate(rows) if sent and index not in messages}
    speakers = cast(labels.values())
    unstamped = {index for index, label in labels.items() if speakers.get(label, NOBODY) != NOBODY}
    first = min(messages, default=0)
    if not sent or sum(index > first or len(sent) == 1 for index in unstamped) >= 2 * len(messages):
        return None
    transcript = Transcript("zoom" if from_zoom else "log", [], is_chat=is_chat)
    read_header(transcript, rows[:first], conventions)
    turns = _turns(rows, messages, unstamped, routed, is_chat)
    transcript.lines = [line for line, _ in turns]
    set_times(transcript, [stamp for _, stamp in turns], conventions, wall_clock=routed or None)
    spread(transcript.lines)
    transcript.lines = rejoin(transcript.lines, cues=False)
    return transcript


def refuse_unknown_stamps(rows: list[str]) -> None:
    """Read as a plain log, such a file would have its times for names, or lose its lines."""
    stamped = [number for number, row in enumerate(rows, 1) if _UNKNOWN_SHAPE.match(row)]
    if 2 * len(stamped) > sum(map(bool, rows)):
        raise BadTranscript(
            "its stamps are in a form that is not read; each date needs its year and time.", stamped[0]
        )


def _messages(rows: list[str]) -> dict[int, _Message]:
    """By the index of their row. A file keeps to one shape, which is the first of those that fit it best."""
    timed = [(index, row) for index, row in enumerate(rows) if _HAS_TIME.search(row, 0, 250)]
    best: dict[int, _Message] = {}
    most = 0
    for shape in _SHAPES:
        found = {index: each for index, row in timed if (each := _message(shape.fullmatch(row)))}
        # A row with another kind of stamp than the rest was typed or pasted by someone.
        kinds = Counter(bool(each.stamp.day) for each in found.values() if each.label)
        for dated, count in kinds.most_common(1):
            if count > most:
                best, most = {i: each for i, each in found.items() if bool(each.stamp.day) == dated}, count
    return best


def _message(found: re.Match[str] | None) -> _Message | None:
    if not found or not (stamp := Stamp.of(found["stamp"])):
        return None
    if name := found.groupdict().get("name"):
        return _Message(stamp, name, found["rest"][1:].strip())
    label, said = prefix(_NICK.sub(r"\1: ", found["rest"]))
    # As in: Kofi changed the subject to "Venue: next moves"
    in_a_quotation = sum(map(label.count, '"“”„«»')) % 2
    return _Message(stamp, "", found["rest"]) if in_a_quotation else _Message(stamp, label, said)


def _turns(
    rows: list[str], messages: dict[int, _Message], unstamped: set[int], routed: bool, is_chat: bool
) -> list[tuple[Line, Stamp]]:
    """`unstamped` are the rows that name someone without a time. In a chat, the sender pasted those."""
    routes = _routes({each.label for each in messages.values() if each.label}, routed)
    turns: list[tuple[Line, Stamp, list[str]]] = []
    parts: list[str] = []
    for index in range(min(messages), len(rows)):
        if message := messages.get(index):
            (sender, to), stamp, parts = (
                routes.get(message.label, (NOBODY, None)),
                message.stamp,
                [message.said],
            )
            # In a chat, what has no sender is the program's own notice.
            if message.label or not is_chat:
                turns.append((Line(sender, "", number=index + 1, to=to), stamp, parts))
        elif index in unstamped and any(parts):
            name, said = prefix(rows[index])
            speaker, parts = (NOBODY, [rows[index]]) if is_chat else (Speaker.called(name), [said])
            turns.append((Line(speaker, "", number=index + 1), stamp, parts))
        else:
            parts.append(rows[index])
    for line, _, parts in turns:
        line.text = ("\n" if is_chat else " ").join(_own_words(list(filter(None, parts))))
    return [(line, stamp) for line, stamp, _ in turns if line.text]


def _own_words(rows: list[str]) -> list[str]:
    """A message without the one that it answers or reacts to, which may take several rows."""
    if not rows or not _QUOTES_ANOTHER.match(rows[0]):
        return rows
    last = next((index for index, row in enumerate(rows) if re.search(_QUOTE_END, row)), 0)
    return rows[last + 1 :]


def _routes(labels: set[str], routed: bool) -> dict[str, tuple[Speaker, str | None]]:
    """Each label's sender, and the one person to whom Zoom says that the message went."""
    if not routed:
        return {label: (Speaker.called(label), None) for label in labels}
    routes = {label: found for label in labels if (found := _ROUTE.fullmatch(label))}
    senders = {each["name"].strip() for each in routes.values()}
    return {
        label: (
            Speaker.called(each["name"]),
            each["to"] if each["private"] or each["to"] in senders else None,
        )
        for label, each in routes.items()
    }
