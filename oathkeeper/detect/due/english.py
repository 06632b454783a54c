"""The pieces of an English time phrase. The patterns read what `normalise` returns."""

from collections.abc import Callable

from oathkeeper.detect.due.english_amounts import HEDGE, LENGTH, UNIT, length, normalise
from oathkeeper.detect.due.english_context import CLOSED, job_length, role
from oathkeeper.detect.due.grammar import Grammar, Match, Rule, Strength, compiled
from oathkeeper.detect.due.when import DAY, HOUR, MINUTE, Edge, Length, Part, Period, When, clock
from oathkeeper.detect.due.zones import AREAS, NAMES, named_zone, offset_zone

NONE, WEAK, SURE = Strength

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY = r"(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
_TOMORROW = r"(?:tomorrow|tomm?orr?ow|tmrw?|tmw)"
_TH = r"(?:st|nd|rd|th)"
_YEAR = r"(?:,? (?P<year>20\d\d))?"
_NEXT = r"next|following"
_THIS = r"this(?: coming| upcoming)?|coming|upcoming|current"
_PART = r"(?P<part>morning|afternoon|evening|night)"
_CUE = r"(?:at|@|by|before|after|around|until|till?|between|(?:no|not) later than)"
_AT = rf"(?P<cue>{_CUE} ?{HEDGE})?"
_HOUR_RANGE = r"(?:\d\d?(?::\d\d)?(?: ?[ap]m)? ?(?:-|to|and|or) ?)?"
_EDGE = r"(?:early|mid|late|(?:the )?(?:start|beginning|middle|end|close|rest) of)"

_PARTS: dict[str, Part] = {"morning": "morning", "afternoon": "afternoon", "evening": "evening"}
_PARTS |= {"night": "night", "am": "morning", "pm": "afternoon"}
_EDGES: dict[str, Edge] = {"ear": "early", "sta": "early", "beg": "early", "1th": "early", "mid": "mid"}
_EDGES |= {"lat": "late", "end": "end", "clo": "end", "res": "end"}
_PERIODS: dict[str, Period] = {"week": "week", "weekend": "weekend", "month": "month", "year": "year"}
_PERIODS |= {"quarter": "quarter", "w": "week", "m": "month", "q": "quarter", "y": "year"}

# A bare "at 3" is a time only with a verb of meeting or delivering: not in "cap the retries at 3".
_TAKES_A_TIME = (
    r"(?:^|\b(?:call|ring|ping|remind|nudge|buzz|wake|text|message|email|meet|see you|back|again|check|"
    r"send|report|update you|tell you|you know|follow up|ready|done|have \w{1,12}|to you|there|post|join|"
    r"reminder|alarm)\b(?:(?!\b(?:cap|limit|set|keep|stop|is|are|off|up|down|look|looking)\b).){0,40})$"
)


def _rule(
    pattern: str,
    read: Callable[[Match], When | None],
    strength: Strength | Callable[[Match], Strength] = SURE,
) -> Rule:
    """A piece is whole words, and no part of a path, a name ("Monday.com") or a possessive."""
    return Rule(rf"(?<![\w/\\#$=.:])(?:{pattern})(?![\w/\\%@=]|[.:]\w|'s|-(?!\d)\w)", read, strength)


def _sure_if(group: str) -> Callable[[Match], Strength]:
    return lambda match: SURE if match[group] else WEAK


def _delay(match: Match) -> When | None:
    # "In 5m rows" counts rows.
    if match["length"].endswith("m") and not compiled(CLOSED).match(match.string, match.end()):
        return None
    return {"delay": length(match["length"])}


def _one(match: Match) -> When:
    unit = match["unit"]
    return {"delay": length(f"1 {'hour' if unit == 'hourly' else unit}")}


def _shift(match: Match) -> When:
    return {"shift": length(match["length"]).times(-1 if match["way"] in ("before", "ahead of") else 1)}


def _named_day(match: Match) -> When:
    return {"days": 2 if match["after"] else 0 if match["today"] else 1}


def _weekday(match: Match) -> When:
    when: When = {"weekday": _WEEKDAYS.index(match["weekday"][:3])}
    if match["next"] or match["after"]:
        when["period"] = ("week", 2 if match["after"] else 1)
    elif match["this"] in ("this", "every", "each"):
        when["may_be_today"] = True
    if match["monthday"]:
        when["monthday"] = int(match["monthday"])
    return when


def _weekday_strength(match: Match) -> Strength:
    is_cued = compiled(r"\b(?:on|by|until|before) $").search(
        match.string, max(0, match.start() - 8), match.start()
    )
    is_plain = match["weekday"] not in ("sat", "sun", "wed", "mon")
    return SURE if is_plain or is_cued or match["next"] or match["this"] or match["monthday"] else WEAK


def _nth_weekday(match: Match) -> When:
    nth = -1 if match["nth"] == "last" else 2 if match["nth"] == "second" else int(match["nth"][0])
    return {"weekday": _WEEKDAYS.index(match["weekday"][:3]), "nth": nth}


def _date(match: Match) -> When:
    found = match.groupdict()
    when: When = {}
    if month := found.get("month"):
        when["month"] = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
    if monthday := found.get("monthday"):
        when["monthday"] = 2 if monthday == "second" else int(monthday)
    if year := found.get("year"):
        when["year"] = 2000 + int(year) % 100 if len(year) == 2 else int(year)
    return when


def _month_day_strength(match: Match) -> Strength:
    """ "May" and "march" are also verbs: "2 may fail"."""
    is_closed = compiled(CLOSED).match(match.string, match.end())
    return SURE if is_closed or match["month"] not in ("may", "march", "mar") else NONE


def _timestamp(match: Match) -> When | None:
    time = clock(int(match["hour"]), int(match["minute"]), int(match["second"] or 0), either_half=False)
    zone: When | None = {}
    if match["sign"] or match["utc"]:
        zone = offset_zone(match["sign"], match["hours"] or "0", match["minutes"])
    return None if time is None or zone is None else _date(match) | time | zone


def _edge(word: str) -> When:
    return {"edge": _EDGES[word.removeprefix("the ")[:3]]}


def _period(match: Match) -> When:
    ahead = 2 if match["after"] else 1 if match["next"] else 0
    when: When = {"period": (_PERIODS[match["unit"]], ahead)}
    return when | _edge(match["edge"]) if match["edge"] else when


def _period_strength(match: Match) -> Strength:
    is_named = match["edge"] or match["next"] or match["this"] or match["after"] or match["within"]
    is_weekend = match["unit"] == "weekend" and compiled(CLOSED).match(match.string, match.end())
    return SURE if is_named or is_weekend else NONE


def _clock(match: Match) -> When | None:
    found = match.groupdict()
    hour, half = int(match["hour"]), found.get("half")
    if half and hour <= 12:
        hour = hour % 12 + 12 * half.startswith("p")
    either_half = not half and not match["hour"].startswith("0")
    return clock(hour, int(found.get("minute") or 0), int(found.get("second") or 0), either_half=either_half)


def _spoken_clock(match: Match) -> When | None:
    minutes = {"half": 30, "quarter": 15}.get(match["minutes"]) or int(match["minutes"])
    when = _clock(match)
    if when is None or minutes > 59:
        return None
    when["clock"] = (when["clock"] + minutes * MINUTE * (-1 if match["way"] == "to" else 1)) % DAY
    return when


def _bare_hour_strength(match: Match) -> Strength:
    before = match.string[max(0, match.start() - 60) : match.start()]
    if compiled(r"\b(?:look|looking|glance|aim|point) $").search(before):
        return NONE
    return SURE if compiled(_TAKES_A_TIME).search(before) else WEAK


def _zone(match: Match) -> When | None:
    if match["sign"]:
        return offset_zone(match["sign"], match["hours"], match["minutes"])
    return named_zone(match["name"] or match["key"] or match["city"])


def _fixed(when: When) -> Callable[[Match], When]:
    return lambda _: when


_LEAD = (
    r"(?:in|within|inside(?: of)?|after|every|each|"
    r"(?:(?:in|within|over|during) )?(?:the )?(?:next|coming|upcoming))"
)
_WAIT = (
    r"(?:eta(?: is| of)?:?|(?:give|allow) (?:me|us|it|them|this|that)|gimme|"
    r"(?:i|we)(?:'ll| will| just)? need|"
    r"(?:wait|waiting|sleep|sleeping|snooze|pause|hold on|hang on|bear with me)(?: for)?|"
    r"(?:timer|reminder|alarm)(?: is)?(?: set)? for|"
    r"(?:watch|monitor|observe|let \w{1,12} (?:run|sit|soak|bake)|eye on)"
    r"(?: \w{1,12}){0,2} for(?: the next)?)"
)

_RULES = (
    # Lengths of time
    _rule(rf"(?:{_LEAD}|{_WAIT}) {HEDGE}(?P<length>{LENGTH})(?:'s? time| time| from now)?", _delay),
    _rule(rf"{HEDGE}(?P<length>{LENGTH}) (?:from now|later|hence)", _delay),
    _rule(rf"^(?:for |\+)?{HEDGE}(?P<length>{LENGTH})(?=[.!]?$|(?:,| and|, then) (?:i|we)'ll)", _delay),
    _rule(
        rf"(?:(?:in|within|over) the next|within the|every|each) (?P<unit>minute|hour|day(?! at))"
        rf"(?! and \d)|(?P<hourly>hourly)(?={CLOSED})",
        lambda match: {"delay": Length(seconds=HOUR)} if match["hourly"] else _one(match),
    ),
    _rule(
        rf"(?:in|within) the next (?P<unit>{UNIT}) and (?P<length>{LENGTH})",
        lambda match: {"delay": _one(match)["delay"].plus(length(match["length"]))},
    ),
    _rule(r"(?:in|within|over) the next (?P<unit>week|month|year)", _one),
    _rule(
        r"(?:the )?next (?:business|working|work) ?day",
        _fixed({"delay": Length(workdays=1)}),
    ),
    _rule(
        rf"(?:{_LEAD} )?{HEDGE}(?P<length>{LENGTH}) "
        r"(?P<way>from(?! now)|after|before|ahead of)(?: your| our)?",
        _shift,
        NONE,
    ),
    # Days
    _rule(
        rf"(?P<after>(?:the )?day after {_TOMORROW})|{_TOMORROW}|(?P<today>today)|(?:the )?(?:{_NEXT}) day",
        _named_day,
    ),
    _rule(
        rf"(?:the )?(?:(?P<next>{_NEXT}) |(?P<this>{_THIS}|every|each) )(?:week )??{_WEEKDAY}"
        rf"(?P<after> after next)?(?P<monthday>(?!))?",
        _weekday,
    ),
    _rule(
        rf"(?P<next>(?!))?(?P<this>(?!))?{_WEEKDAY}(?P<after> after next)?"
        rf"(?: (?P<monthday>[12]\d|3[01])(?=$|[.,!?](?!\d)))?",
        _weekday,
        _weekday_strength,
    ),
    _rule(rf"(?:the )?(?P<nth>[1-5]{_TH}|second|last) {_WEEKDAY}(?=(?: {_PART})? (?:of|in) )", _nth_weekday),
    _rule(
        rf"{_MONTH}(?:\.? |, |[/-])(?:the )?(?P<monthday>\d\d?|second){_TH}?{_YEAR}",
        _date,
        _month_day_strength,
    ),
    _rule(
        rf"(?:the )?(?P<monthday>\d\d?|second){_TH}?(?: of | |[/-]){_MONTH}{_YEAR}",
        _date,
        _month_day_strength,
    ),
    _rule(
        rf"(?P<cue>(?:on|by|before|until|for) )?(?:the )?(?P<monthday>\d\d?){_TH}(?: day)?"
        rf"(?:{CLOSED}|(?= of (?:the |this |next ){{1,2}}month))",
        _date,
        _sure_if("cue"),
    ),
    _rule(rf"on (?P<monthday>\d\d?){CLOSED}", _date, NONE),
    _rule(r"(?P<year>20\d\d)[/-](?P<month>\d\d?)[/-](?P<monthday>\d\d?)", _date),
    _rule(
        rf"(?P<cue>(?:on|by|before|until|due) )?(?P<month>\d\d?)/(?P<monthday>\d\d?)"
        rf"(?:/(?P<year>(?:20)?\d\d))?{CLOSED}",
        lambda match: _date(match) | {"either_order": True},
        lambda match: SURE if match["cue"] or match["year"] else NONE,
    ),
    _rule(
        r"(?P<year>20\d\d)-(?P<month>\d\d)-(?P<monthday>\d\d)[t ](?P<hour>\d\d):(?P<minute>\d\d)"
        r"(?::(?P<second>\d\d)(?:\.\d{1,9})?)?(?! ?[ap]m)"
        r"(?:(?P<utc>z)|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d))?",
        _timestamp,
    ),
    # Weeks, months and their edges
    _rule(
        rf"(?:(?P<edge>{_EDGE})[ -]?)?(?P<within>(?:within|over|during) (?=the))?(?:the )?"
        rf"(?:(?P<next>{_NEXT}) |(?P<this>{_THIS}) )?(?:work(?:ing)? ?|business )?"
        r"(?P<unit>weekend|week|month|quarter|year)(?P<after> after next)?",
        _period,
        _period_strength,
    ),
    _rule(
        r"(?:the )?eo(?P<unit>[wmqy])|(?P<spelt>month|quarter|year)[ -]end",
        lambda match: {"period": (_PERIODS[match["unit"] or match["spelt"]], 0), "edge": "end"},
    ),
    _rule(
        rf"(?:(?P<edge>{_EDGE})[ -]|(?:in|by|until|next|(?P<of>of)) ){_MONTH}{_YEAR}(?!,? \d){CLOSED}",
        lambda match: _date(match) | (_edge(match["edge"]) if match["edge"] else {}),
        lambda match: NONE if match["of"] else SURE,
    ),
    _rule(r"(?:the )?(?:top|end) of the hour|on the hour", _fixed({"period": ("hour", 0)})),
    _rule(
        r"(?:the )?(?:eod|cob|eob|(?:end|close|rest)[ -]of[ -](?:the |my |your )?"
        r"(?:(?:business |work(?:ing)? ?)?day|business|play))|day's end",
        _fixed({"edge": "end"}),
    ),
    _rule(rf"{_EDGE}|later(?: on)?|1th thing", lambda match: _edge(match[0]), NONE),
    _rule(
        r"(?<=\w )(?<!the )1th thing(?=$|[.!])|(?:start of|open of) (?:the )?(?:day|business)",
        _fixed({"edge": "early"}),
    ),
    _rule(r"by|(?:no|not) later than|sometime", _fixed({"by": True}), NONE),
    # Parts of the day
    _rule(r"toni(?:ght|te)", _fixed({"days": 0, "part": "night"})),
    _rule(rf"this {_PART}", lambda match: {"days": 0, "part": _PARTS[match["part"]]}),
    _rule(
        rf"(?P<cue>(?:in|during) the |(?:by|until|every|each) (?:the )?)?"
        rf"(?:(?P<edge>early|mid|late)[ -]?)?{_PART}",
        lambda match: {"part": _PARTS[match["part"]]} | (_edge(match["edge"]) if match["edge"] else {}),
        lambda match: SURE if match["cue"] and compiled(CLOSED).match(match.string, match.end()) else NONE,
    ),
    _rule(r"(?:(?<=day )|(?<=row ))(?P<part>[ap]m)", lambda match: {"part": _PARTS[match["part"]]}, NONE),
    _rule(rf"overnight{CLOSED}", _fixed({"part": "morning", "edge": "early"})),
    _rule(rf"(?:at|by|before|around) lunch(?: ?time)?{CLOSED}|lunchtime", _fixed({"part": "midday"})),
    _rule(r"after lunch", _fixed({"part": "afternoon", "edge": "early"})),
    _rule(r"after (?:dinner|work)", _fixed({"part": "evening", "edge": "late"})),
    # Clock times
    _rule(rf"{_AT}(?:12 )?(?:noon|midday)", _fixed({"clock": 12 * HOUR, "either_half": False})),
    _rule(rf"{_AT}(?:12 )?midnight", _fixed({"clock": DAY, "either_half": False})),
    _rule(
        rf"{_AT}{_HOUR_RANGE}(?P<hour>\d\d?)(?:[:. ]?(?P<minute>[0-5]\d)(?::(?P<second>\d\d))?)??"
        r" ?(?P<half>[ap]m|(?<=\d)[ap])",
        _clock,
        lambda match: SURE if len(match["half"]) == 2 else WEAK,
    ),
    _rule(
        rf"{_AT}{_HOUR_RANGE}(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?:h| ?hrs)?",
        _clock,
        _sure_if("cue"),
    ),
    _rule(rf"{_AT}(?P<hour>\d\d?) ?o'? ?clock", _clock),
    _rule(rf"(?:for )?(?P<hour>\d\d?)(?= (?:in the|this) {_PART}| tonight)", _clock, WEAK),
    _rule(
        rf"{_CUE} {HEDGE}{_HOUR_RANGE}(?P<hour>\d\d?)(?:\.(?P<minute>[0-5][05]))?{CLOSED}",
        _clock,
        _bare_hour_strength,
    ),
    _rule(
        rf"{_AT}(?:a )?(?P<minutes>half|quarter|\d\d?(?= min| past))(?: minutes?| mins?)? (?P<way>past|to) "
        rf"(?P<hour>\d\d?)(?: ?(?P<half>[ap]m))?(?! {UNIT})",
        _spoken_clock,
    ),
    _rule(
        r"(?:(?<=\d )|(?<=[ap]m )|(?<=noon |ight |lock )|(?<=day |row |eod )|(?<=\())(?:"
        r"(?:utc|gmt) ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?"
        rf"|(?:us )?(?P<name>{'|'.join(NAMES)})(?: standard| daylight)?(?: time)?"
        rf"|(?:{'|'.join(AREAS).lower()})/(?P<key>[a-z_]{{3,20}})"
        r"|(?P<city>[a-z]{3,12}(?: [a-z]{3,12})??) time)",
        _zone,
        lambda match: WEAK if match.string[match.start() - 2].isdigit() else NONE,
    ),
    _rule(rf"yesterday|last (?:night|week|month|year|{_WEEKDAY})", _fixed({"past": True}), NONE),
)

_HINT = (
    r"\d|day|week|month|year|quarter|hour|min|sec|night|nite|morning|noon|evening|lunch|dinner|tom+or|"
    rf"\b(?:tmr?w?|eo[dbwmqy]|cob|at|by|first thing|after work|of business|of play|{'|'.join(_WEEKDAYS + _MONTHS)})"
)

GRAMMAR = Grammar(
    hint=lambda text: compiled(_HINT).search(text.lower()),
    normalise=normalise,
    rules=_RULES,
    joint=r"[, ]{0,2}(?:(?:on|at|of|in|around|-) ){0,2}(?:the )?\(?",
    divide=r"[.;!?]|\b(?:and|then|or|but|so|about|that|to (?!you\b))",
    role=role,
    job_length=job_length,
)
