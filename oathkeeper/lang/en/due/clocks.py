"""English times of day: "at 3", "half past four", "9am PT", "tonight"."""

from oathkeeper.lang.due.grammar import Match, Strength, compiled, fixed
from oathkeeper.lang.due.when import DAY, HOUR, MINUTE, Part, When, clock
from oathkeeper.lang.due.zones import AREAS, NAMES, named_zone, offset_zone
from oathkeeper.lang.en.due import dates
from oathkeeper.lang.en.due.amounts import HEDGE, UNIT
from oathkeeper.lang.en.due.pieces import CLOSED, follows, is_closed, rule

_PLACES = {"eastern": "et", "nyc": "et", "boston": "et", "central": "ct", "mountain": "mt", "zulu": "utc"}
_PLACES |= {"pacific": "pt", "california": "pt", "seattle": "pt", "uk": "bst", "india": "ist"}
_PLACES |= {"beijing": "shanghai", "china": "shanghai", "japan": "jst", "korea": "kst"}
NONE, WEAK, SURE = Strength

_PART = r"(?P<part>morning|afternoon|evening|night)"
_PARTS: dict[str, Part] = {"morning": "morning", "afternoon": "afternoon", "evening": "evening"}
_PARTS |= {"night": "night", "am": "morning", "pm": "afternoon"}
_CUE = r"(?:at|@|by|before|after|around|until|till?|between|(?:no|not) later than)"
_AT = rf"(?P<cue>(?:before (?:your|our|the)|{_CUE}) ?{HEDGE})?"
_RANGE = r"(?:\d\d?(?::\d\d)?(?: ?[ap]m)? ?(?:-|to|and|or) ?)?"
_OFFSET = r"(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?"

# A bare "at 3" is a time only with a verb of meeting or delivering: not in "cap the retries at 3".
_TAKES_A_TIME = (
    r"(?:call|ring|ping|remind|nudge|buzz|wake|text|message|email|meet|see you|back|again|check|another look|"
    r"send|report|(?:update|tell|to) you|you know|follow up|ready|done|have \w{1,12}|there|post|join|"
    r"reminder|alarm|deploy|publish|ship|(?:run|do|start|finish) (?:it|that|this))"
    r"(?: (?!(?:cap|limit|set|keep|stop|is|are|off|down|look|looking)\b)[\w']{1,12}){0,6}"
)


def _part(match: Match) -> When:
    return dates.read(match) | {"part": _PARTS[match["part"]]}


def _is_wake_up(match: Match) -> bool:
    """Being woken "at 6 tomorrow" is in the morning, though "at 6" is otherwise in the evening."""
    nearby = match.string[max(match.start() - 30, 0) : match.end() + 12]
    return "wake you" in nearby and "tomorrow" in nearby and int(match["hour"]) > 3


def _clock(match: Match) -> When | None:
    found = match.groupdict()
    hour, half = int(match["hour"]), found.get("half")
    if half and hour <= 12:
        hour = hour % 12 + 12 * half.startswith("p")
    either_half = not (half or match["hour"].startswith("0") or _is_wake_up(match))
    return clock(hour, int(found.get("minute") or 0), int(found.get("second") or 0), either_half=either_half)


def _spoken_clock(match: Match) -> When | None:
    minutes = {"half": 30, "quarter": 15}.get(match["minutes"]) or int(match["minutes"])
    when = _clock(match)
    if when is None or minutes > 59:
        return None
    when["clock"] = (when["clock"] + minutes * MINUTE * (-1 if match["way"] == "to" else 1)) % DAY
    return when


def _timestamp(match: Match) -> When | None:
    time = _clock(match)
    zone = named_zone("utc") if match["utc"] else _offset(match) if match["sign"] else When()
    if time is None or zone is None:
        return None
    return dates.read(match) | time | zone | {"either_half": False}


def _offset(match: Match) -> When | None:
    return offset_zone(match["sign"], match["hours"], match["minutes"])


def _zone(match: Match) -> When | None:
    name = match["name"] or match["key"] or match["city"]
    return _offset(match) if match["sign"] else named_zone(_PLACES.get(name, name))


def _digital_strength(match: Match) -> Strength:
    return SURE if match["cue"] or match[0] == match.string else WEAK


def _bare_hour_strength(match: Match) -> Strength:
    if not match.start() or follows(match, _TAKES_A_TIME):
        return SURE
    return NONE if follows(match, "look|looking|glance|aim|point") else WEAK


def _zone_strength(match: Match) -> Strength:
    """A zone shows that the number before it is a clock time."""
    return WEAK if compiled(r"\d \($|\d $").search(match.string[: match.start()][-3:]) else NONE


RULES = {
    r"morning|afternoon|evening|night|nite": (
        rule(r"toni(?:ght|te)", fixed({"days": 0, "part": "night"})),
        rule(rf"this {_PART}", lambda match: _part(match) | {"days": 0}),
        rule(
            r"(?P<cue>(?:in|during) the |(?:by|until|every|each) (?:the )?)?"
            rf"(?:(?P<edge>early|mid|late)[ -]?)?(?!midnight){_PART}",
            _part,
            lambda match: SURE if match["cue"] and is_closed(match) else NONE,
        ),
        rule(rf"overnight{CLOSED}", fixed({"part": "morning", "edge": "early"})),
        rule(rf"(?:for )?(?P<hour>\d\d?)(?=,? (?:(?:in the|this) {_PART}|tonight))", _clock, WEAK),
    ),
    r"(?:day|row) [ap]m": (rule(r"(?<=day |row )(?P<part>[ap]m)", _part, NONE),),
    r"in the [ap]m": (rule(rf"in the (?P<part>[ap]m){CLOSED}", _part),),
    r"lunch|after (?:dinner|work)": (
        rule(rf"(?:at|by|before|around) lunch(?: ?time)?{CLOSED}|lunchtime", fixed({"part": "midday"})),
        rule(r"after lunch", fixed({"part": "afternoon", "edge": "early"})),
        rule(rf"after (?:dinner|work){CLOSED}", fixed({"part": "evening", "edge": "late"})),
    ),
    r"\bnoon|midday|midnight": (
        rule(rf"{_AT}(?:12 )?(?:noon|midday)", fixed({"clock": 12 * HOUR})),
        rule(rf"{_AT}(?:12 )?midnight", fixed({"clock": DAY})),
    ),
    r"the hour": (rule(r"(?:the )?(?:top|end) of the hour|on the hour", fixed({"period": ("hour", 0)})),),
    r"(?:this|same) time": (rule(r"(?:at )?(?:this|(?:the )?same) time", fixed({"same_time": True}), NONE),),
    r"\d ?[ap]m?\b": (
        rule(
            rf"{_AT}{_RANGE}(?P<hour>\d\d?)(?:[:. ]?(?P<minute>[0-5]\d)(?::(?P<second>\d\d))?)??"
            r" ?(?P<half>[ap]m|(?<=\d)[ap])",
            _clock,
            lambda match: SURE if len(match["half"]) == 2 else WEAK,
        ),
    ),
    r"\d:\d\d": (
        rule(
            rf"{_AT}{_RANGE}(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?:h| ?hrs)?",
            _clock,
            _digital_strength,
        ),
        rule(
            r"(?:(?P<year>20\d\d)-(?P<month>\d\d)-(?P<monthday>\d\d)[t ]|(?=[\d:]{5,8}z))"
            r"(?P<hour>\d\d):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d{1,9})?)?(?! ?[ap]m)"
            rf"(?:(?P<utc>z)|{_OFFSET})?",
            _timestamp,
        ),
    ),
    r"clock": (rule(rf"{_AT}(?P<hour>\d\d?) ?o'? ?clock", _clock),),
    rf"(?:{_CUE}|about) ?\d": (
        rule(
            rf"{_CUE} {HEDGE}{_RANGE}(?P<hour>\d\d?)(?:\.(?P<minute>[0-5][05]))?{CLOSED}",
            _clock,
            _bare_hour_strength,
        ),
    ),
    r" past \d|(?:quarter|min\w{0,4}) to \d": (
        rule(
            rf"{_AT}(?:a )?(?P<minutes>half|quarter|\d\d?(?= min| past))(?: minutes?| mins?)? "
            rf"(?P<way>past|to) (?P<hour>\d\d?)(?: ?(?P<half>[ap]m))?(?! {UNIT})",
            _spoken_clock,
        ),
    ),
    r"(?:\d|\d ?[ap]m|noon|ight|lock|day|row|eod) \(?(?!minute|second|hour)[a-z]": (
        rule(
            r"(?:(?<=\d )|(?<=[ap]m )|(?<=noon |ight |lock )|(?<=day |row |eod )|(?<=\())"
            rf"(?:(?:utc|gmt) ?{_OFFSET}"
            rf"|(?:us )?(?P<name>{'|'.join(NAMES | _PLACES)})(?: standard| daylight)?(?: time)?"
            rf"|(?:{'|'.join(AREAS).lower()})/(?P<key>[a-z_]{{3,20}})"
            r"|(?P<city>[a-z]{3,12}(?: [a-z]{3,12})??) time)",
            _zone,
            _zone_strength,
        ),
    ),
}
