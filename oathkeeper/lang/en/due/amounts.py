"""English numbers and lengths of time: "twenty-five", "an hour and a half", "2-3 business days"."""

import unicodedata
from functools import reduce

from oathkeeper.lang.due.grammar import Match, compiled
from oathkeeper.lang.due.when import HOUR, MINUTE, Length


def _numbered(words: str, start: int = 1, step: int = 1) -> dict[str, int]:
    return {word: start + step * index for index, word in enumerate(words.split())}


_ONES = _numbered("one two three four five six seven eight nine")
_TEENS = _numbered("ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 10)
_TENS = _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
_ORDINALS = _numbered(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
) | {"thirtieth": 30}
_VALUES = _ONES | _TEENS | _TENS | _ORDINALS | {"hundred": 100}
_ONE, _TEEN, _TEN, _NTH = ("|".join(table) for table in (_ONES, _TEENS, _TENS, _ORDINALS))

_UNITS = {
    "ms|milliseconds?": Length(seconds=0.001),
    "s|secs?|seconds?": Length(seconds=1),
    "m|mins?|minutes?": Length(seconds=MINUTE),
    "h|hrs?|(?:business |working )?hours?": Length(seconds=HOUR),
    "d|(?:calendar )?days?": Length(days=1),
    "(?:business|working|work) ?days?|weekdays?": Length(workdays=1),
    "w|wks?|weeks?": Length(days=7),
    "fortnights?": Length(days=14),
    "mos?|months?": Length(months=1),
    "yrs?|years?": Length(months=12),
}
UNIT = rf"(?:{'|'.join(_UNITS)})(?![a-z])"
_NUMBER = r"(?:\d{1,7}(?:\.\d{1,6})?|\.\d{1,6})"
_TERM = rf"(?:{_NUMBER} ?(?:-|to|or|and) ?)?{_NUMBER}\+? ?(?:more |full |short )?{UNIT}"
LENGTH = rf"{_TERM}(?:(?:,? and |,? | ?- ?| to | or )?{_TERM}){{0,4}}"
HEDGE = (
    r"(?:(?:about|around|approx\.?|approximately|roughly|maybe|perhaps|probably|like|just|exactly|"
    r"another|under|over|less than|(?:no|not) more than|at most|at least|up to|only|between|say|"
    r"a (?:little|bit|good|further)|nearly|almost|close to),? ){0,3}"
)
_SPELT_UNIT = r"(?:sec|second|min|minute|hour|hr|day|week|fortnight|month|year|business day|working day)"
_SMALL = rf"(?:(?:{_TEN})(?:[- ](?:{_ONE}|{_NTH}))?|{_TEEN}|{_ONE}|(?!second\b)(?:{_NTH}))"
_SPELT_NUMBER = rf"(?<![a-z])(?:(?:a|{_ONE}) hundred(?: (?:and )?{_SMALL})?|{_SMALL})\b"
_SPELT_CLOCK = (
    rf"\b({_ONE}|ten|eleven|twelve)[- ](?:oh?[- ]({_ONE})|((?:{_TEN})(?:[- ](?:{_ONE}))?|{_TEEN}))"
    rf"\b(?! {UNIT})"
)
_MARKS = {"’": "'", "‘": "'", "–": "-", "‐": "-", "−": "-", "—": " - ", "⁄": "/", "*": "", "`": ""}
_MARKS |= {"~": " about ", "≈": " about ", "<": " under "}


def _value(match: Match) -> str:
    total = 0
    words = match[0].replace("-", " ").split()
    for word in words:
        total = (total or 1) * 100 if word == "hundred" else total + _VALUES.get(word, 0)
    return f"{total}th" if words[-1] in _ORDINALS else str(total)


# Each is compiled and tried only if the text holds the first string.
_REWRITES = (
    ("_", r"(?<![^\W_])_{1,3}|_{1,3}(?![^\W_])", ""),
    ("ish", r"(?:(?<=\d)|(?<=[ap]m)|(?<=noon)|-)ish\b", ""),
    (",", r"(?<=\d),(?=\d{3}\b)", ""),
    (".m", r"(?<![a-z])([ap])\.m\b\.?", r"\1m"),
    ("about", r"(?<=\d) ?- {0,2}about (?=\d)", "-"),
    ("h", r"\b(at|by|before) (\d\d?)h([0-5]\d)\b", r"\1 \2:\3"),
    ("h", r"\b(\d\d?)h([0-5]\d)\b", r"\1h\2m"),
    ("'s", r"\b((?:by|before) (?:tomorrow|[a-z]{3,6}day))'s\b(?! end)", r"\1,"),
    ("couple", rf"\b(?:a )?couple(?: of)?(?= (?:more )?{_SPELT_UNIT}s\b)", "2"),
    ("few", rf"\b(?:a )?few(?= (?:more |short )?{_SPELT_UNIT}s\b)", "3"),
    ("several", rf"\bseveral(?= (?:more )?{_SPELT_UNIT}s\b)", "3"),
    ("hour", r"\b(?:3 quarters|3/4)(?: of an |[- ])hour\b", "45 minutes"),
    ("hour", r"\b(?:(?:a |1 )?quarter|1/4)(?: of an |[- ])hour\b", "15 minutes"),
    ("1/2", r"\b1/2\b", "half"),
    ("half", r"\b(\d{1,4})(?: and a| ) ?half\b", r"\1.5"),
    ("half", rf"\b(?:a |(?<=within )the )?half(?: an? |[- ])(?={_SPELT_UNIT}\b)", "0.5 "),
    # "In a second" and "give me a sec" are figures of speech.
    ("a", rf"\b(?:an?(?: single)?|(another))(?= (?!sec){_SPELT_UNIT}\b)", r"\1 1"),
    ("half", rf"\b(\d{{1,4}}) ({_SPELT_UNIT}s?) and a half\b", r"\1.5 \2"),
    (" or 2", rf"\b1 ({_SPELT_UNIT}) or 2\b", r"2 \1s"),
    (
        "week",
        r"\b(\d weeks?) (?:on )?(?=tomorrow|(?:to|mon|tues|wednes|thurs|fri|satur|sun)day)",
        r"\1 from ",
    ),
)


def normalise(text: str) -> str:
    """Lower case, single spaces, no emphasis marks, and digits for every amount."""
    text = unicodedata.normalize("NFKC", text.replace("½", " 1/2")).lower()
    for mark, plain in _MARKS.items():
        text = text.replace(mark, plain)
    text = " ".join(text.split())
    if not _VALUES.keys().isdisjoint(compiled("[a-z]+").findall(text)):
        text = compiled(_SPELT_CLOCK).sub(_with_colon, text)
        text = compiled(_SPELT_NUMBER).sub(_value, text)
    for hint, pattern, replacement in _REWRITES:
        if hint in text:
            text = compiled(pattern).sub(replacement, text)
    return " ".join(text.split())


def _with_colon(match: Match) -> str:
    return f"{match[1]}:0{_ONES[match[2]]}" if match[2] else f"{match[1]}:{match[3]}"


def length(text: str) -> Length:
    """The value of a match of `LENGTH`. A range counts as its upper end."""
    last_choice = compiled(r"-|\bto\b|\bor\b").split(text)[-1]
    terms = compiled(rf"({_NUMBER})\+? ?(?:more |full |short )?({UNIT})").findall(last_choice)
    lengths = [_unit(unit).times(float(number)) for number, unit in terms]
    if len(lengths) == 2 and lengths[0].nominal_seconds < lengths[1].nominal_seconds:
        return lengths[1]  # "between 30 minutes and an hour"
    return reduce(Length.plus, lengths, Length())


def _unit(word: str) -> Length:
    return next(unit for pattern, unit in _UNITS.items() if compiled(pattern).fullmatch(word))
