"""English days and longer periods: "tomorrow", "next Friday", "the 4th of July", "early next week"."""

from oathkeeper.lang.due.grammar import Match, Strength, fixed
from oathkeeper.lang.due.when import DAY, Edge, Period, When
from oathkeeper.lang.en.due.pieces import CLOSED, follows, is_closed, names_a_thing, rule, sure_after

NONE, WEAK, SURE = Strength

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY = r"(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
_TOMORROW = r"(?:tomm?orr?ow|tmrw?|tmw)"
_TH = r"(?:st|nd|rd|th)"
_MONTHDAY = rf"(?P<monthday>\d\d?|second){_TH}?"
_YEAR = r"(?:\.?,? (?P<year>20\d\d))?"
_EDGE = r"(?P<edge>early|mid|late|(?:the )?(?:start|beginning|middle|end|close|rest) of)"
_CUE = "on|by|before|until|till|for|due|(?:no|not) later than"

_EDGES: dict[str, Edge] = {"ear": "early", "sta": "early", "beg": "early", "mid": "mid", "lat": "late"}
_PERIODS: dict[str, Period] = {"week": "week", "weekend": "weekend", "month": "month", "year": "year"}
_PERIODS |= {"quarter": "quarter", "w": "week", "m": "month", "q": "quarter", "y": "year"}


def read(match: Match) -> When:
    """Reads whichever of the named groups the pattern has."""
    found = {name: text for name, text in match.groupdict().items() if text}
    when: When = {}
    if month := found.get("month"):
        when["month"] = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
    if monthday := found.get("monthday"):
        when["monthday"] = 2 if monthday == "second" else int(monthday)
    if year := found.get("year"):
        when["year"] = 2000 + int(year[-2:])
    if weekday := found.get("weekday"):
        when["weekday"] = _WEEKDAYS.index(weekday[:3])
    if nth := found.get("nth"):
        when["nth"] = -1 if nth == "last" else 2 if nth == "second" else int(nth[0])
    if edge := found.get("edge"):
        when["edge"] = _EDGES.get(edge.removeprefix("the ")[:3], "end")
    if "today" in found:
        when["may_be_today"] = True
    ahead = 2 if "after_next" in found else int("next" in found)
    if ahead or "unit" in found:
        when["period"] = (_PERIODS[found.get("unit", "week")], ahead)
    return when


def _weekday_strength(match: Match) -> Strength:
    is_also_a_word = match[0] in ("sat", "sun", "wed", "mon")
    return WEAK if is_also_a_word and not follows(match, _CUE) else SURE


def _month_day_strength(match: Match) -> Strength:
    is_also_a_verb = match["month"] in ("may", "march", "mar")  # "2 may fail"
    return SURE if is_closed(match) or not is_also_a_verb or follows(match, "on|by") else NONE


def _period_strength(match: Match) -> Strength:
    is_named = any(match.group("edge", "next", "this", "after_next", "within"))
    is_weekend = match["unit"] == "weekend" and is_closed(match) and not follows(match, r"an? \w{1,12}")
    return SURE if (is_named or is_weekend) and not names_a_thing(match) else NONE


def _month_strength(match: Match) -> Strength:
    is_a_name = follows(match, r"(?:\w{2,12}e[nd]|sent|made) by")
    return SURE if match["edge"] or (follows(match, "in|by|until|next") and not is_a_name) else NONE


RULES = {
    r"\b(?:today|tom|tm|(?:next|following|this) day)": (
        rule("today|(?<=of )this day", fixed({"days": 0})),
        rule(rf"{_TOMORROW}|(?:the )?(?:next|following) day{CLOSED}", fixed({"days": 1})),
        rule(rf"(?:the )?day after {_TOMORROW}", fixed({"days": 2})),
    ),
    rf"\b(?:{'|'.join(_WEEKDAYS)})(?:\w{{0,3}}day|r?s?\b)": (
        rule(
            r"(?:(?:the )?(?:(?P<next>next|following)|(?:this )?(?:up)?coming|(?P<today>this|every|each)) "
            rf"|the (?=\w{{3,9}} after next))?{_WEEKDAY}(?P<after_next> after next)?"
            r"(?: (?P<monthday>[12]\d|3[01])(?=$|[.,!?](?!\d)))?",
            read,
            _weekday_strength,
        ),
        rule(rf"(?:the )?(?P<nth>[1-5]{_TH}|second|last) {_WEEKDAY}(?=(?: [a-z]{{5,9}})? (?:of|in) )", read),
        rule(rf"(?<!the )last {_WEEKDAY}", fixed({"past": True}), NONE),
    ),
    rf"\b{_MONTH}\b": (
        rule(rf"{_MONTH}(?:\.? |, |[/-])(?:the )?{_MONTHDAY}{_YEAR}", read, _month_day_strength),
        rule(rf"(?:the )?{_MONTHDAY}(?:(?: day)? of |\.? |[/-]){_MONTH}{_YEAR}", read, _month_day_strength),
        rule(rf"(?:{_EDGE}[ -])?{_MONTH}{_YEAR}(?!,? \d){CLOSED}", read, _month_strength),
    ),
    rf"\d{_TH}|on (?:the )?\d": (
        rule(
            rf"(?:the )?(?P<monthday>\d\d?){_TH}"
            rf"(?:{CLOSED}|(?: day)?(?= of (?:the |this |next ){{1,2}}month))",
            read,
            sure_after(_CUE),
        ),
        rule(rf"(?<=on )(?:the )?(?P<monthday>\d\d?){CLOSED}", read, NONE),
    ),
    r"\d/\d|\d{4}-\d": (
        rule(
            r"(?P<year>20\d\d)[/-](?P<month>\d\d?)[/-](?P<monthday>\d\d?)",
            read,
            lambda match: SURE if not match.start() or follows(match, _CUE) else WEAK,
        ),
        rule(
            rf"(?P<month>\d\d?)/(?P<monthday>\d\d?)(?:/(?P<year>(?:20)?\d\d))?{CLOSED}",
            lambda match: read(match) | {"either_order": True},
            sure_after(_CUE, NONE),
        ),
    ),
    r"week|month|quarter|year|\beo[wmqy]": (
        rule(
            rf"(?:{_EDGE}[ -]?)?(?P<within>(?:within|over|during) (?=the))?(?:the )?"
            r"(?:(?P<next>next|following|(?:this )?(?:up)?coming(?! weekend)) "
            r"|(?P<this>this|current|(?:this )?(?:up)?coming) )?(?:work(?:ing)? ?|business )?"
            r"(?P<unit>weekend|week|month|quarter|year)(?P<after_next> after next)?",
            read,
            _period_strength,
        ),
        rule(r"(?:the )?eo(?P<unit>[wmqy])", lambda match: read(match) | {"edge": "end"}),
        rule(r"(?P<unit>week|month|quarter|year)(?:'s |[ -])(?P<edge>end)(?<!week.end)", read),
        rule("after the weekend", fixed({"weekday": 0})),
        rule(r"before the week(?:end| is (?:out|over))", fixed({"period": ("week", 0), "edge": "end"})),
    ),
    r"\b(?:eo[db]|cob)\b|(?:end|close|start|rest)[ -]of|day(?:'s end| is| ends)|within the day": (
        rule(
            r"(?:the )?(?:eo[db]|cob|(?:end|close)[ -]of[ -](?:the |my |your )?"
            r"(?:(?:business |work(?:ing)? ?)?day|business|play))"
            r"|day's end|before the day (?:is (?:out|over)|ends)|within the day",
            fixed({"edge": "end"}),
            lambda match: NONE if names_a_thing(match) else SURE,
        ),
        rule(r"(?:the )?start of (?:the )?(?:day|business)", fixed({"edge": "early"})),
        rule(r"(?:the )?rest of (?:the |this |to)day", fixed({"days": 0, "clock": DAY - 1})),
    ),
    r"\b(?:early|mid|late|1th thing)| of ": (
        rule(_EDGE, read, NONE),
        rule(
            "(?<!the )1th thing",
            fixed({"edge": "early"}),
            lambda match: SURE if match.start() and match.string[match.end() :][:1] in ".!" else NONE,
        ),
    ),
    r"\b(?:by|later|sometime)\b": (
        rule(r"by|(?:no|not) later than|later(?: on)?|sometime", fixed({"by": True}), NONE),
    ),
    r"yesterday|last ": (rule(r"yesterday|last (?:night|week|month|year)", fixed({"past": True}), NONE),),
}
