"""English delays: "in 5 minutes", "give me an hour", "two days before"."""

from oathkeeper.lang.due.grammar import Match, Strength, compiled, fixed
from oathkeeper.lang.due.when import HOUR, Length, When
from oathkeeper.lang.en.due.amounts import HEDGE, LENGTH, UNIT, length
from oathkeeper.lang.en.due.pieces import CLOSED, follows, is_closed, rule

_LEAD = (
    r"(?:in|within|inside(?: of)?|after|every|each|"
    r"(?:(?:in|within|over|during) )?(?:the )?(?:next|coming|upcoming))"
)
_WAIT = (
    r"(?:eta(?: is| of)?:?|(?:give|allow) (?:me|us|it|them|this|that)|gimme|"
    r"(?:i|we)(?:'ll| will| just)? need|(?:timer|reminder|alarm)(?: is)?(?: set)? for|"
    r"(?:wait|waiting|sleep|sleeping|snooze|pause|hold on|hang on|bear with me)(?: for)?|"
    r"(?:(?:watch|monitor|wait)(?:ing)?|observe|let \w{1,12} (?:run|sit|soak|bake)|eye on)"
    r"(?: \w{1,12}){0,3} for(?: the next)?)"
)
_ANCHOR = r"(?:the |next |this )?(?:\d|tod|tom|tmr|noon|midnight|end of|[a-z]{3,6}day|[a-z]{3,9} \d)"


def _delay(match: Match) -> When | None:
    counts_things = match["length"].endswith("m") and not is_closed(match)  # "in 5m rows"
    is_dimensions = match["length"] in ("2d", "3d") and not follows(match, "back|again|up|you")
    from_event = match[0].startswith("within") and compiled(" (?:of|after) ").match(match.string, match.end())
    return None if counts_things or is_dimensions or from_event else {"delay": length(match["length"])}


def _units(match: Match) -> When:
    """A unit with no number: "within the hour", "every other day", "in the next day and 5 hours"."""
    delay = length(f"{2 if match['other'] else 1} {match['unit']}")
    return {"delay": delay.plus(length(match["length"] or ""))}


def _shift(match: Match) -> When:
    return {"shift": length(match["length"] or "1 day").times(-1 if match["earlier"] else 1)}


RULES = {
    rf"\d\+?[ -]?(?:more |full |short )?{UNIT}": (
        rule(rf"(?:{_LEAD}|{_WAIT}) {HEDGE}(?P<length>{LENGTH})(?:'s? time| time| from now)?", _delay),
    ),
    r" (?:from now|later|hence)": (rule(rf"{HEDGE}(?P<length>{LENGTH}) (?:from now|later|hence)", _delay),),
    r"^(?:[a-z]{3,7} |\+)?\d": (
        rule(rf"^(?:for |\+)?{HEDGE}(?P<length>{LENGTH})(?=[.!]?$|,?(?: and| then)? (?:i|we)'ll)", _delay),
    ),
    r"\d-[hms]": (
        rule(
            rf"(?:after )?an? (?P<length>\d{{1,4}}-{UNIT}) (?:wait|pause|break|timer)"
            rf"|at (?P<interval>\d{{1,4}}-{UNIT}) intervals",
            lambda match: {"delay": length((match["length"] or match["interval"]).replace("-", " "))},
        ),
    ),
    rf"(?:day|{UNIT}) (?:from|after|before|ahead)": (
        rule(
            rf"(?:(?:{_LEAD} )?{HEDGE}(?P<length>{LENGTH})|the day) "
            rf"(?:from|after|(?P<earlier>before|ahead of))(?: your| our)?(?= {_ANCHOR})",
            _shift,
            Strength.NONE,
        ),
    ),
    r"(?:next|within the|every|each|other) (?:min|hour|day|week|month|year|business|work)|hourly|daily": (
        rule(
            r"(?:(?:in|within|over) the next|within the(?= hour| minute)|"
            r"(?:the )?next(?= hour| business| work)|"
            r"(?:every|each)(?P<other> other)?(?! (?:day|week|month) (?:at|on|by|around)\b)) "
            rf"(?P<unit>minute|hour|day|week|month|year|(?:business|working|work) ?day)"
            rf"(?: and (?P<length>{LENGTH}))?",
            _units,
        ),
        rule(rf"hourly{CLOSED}", fixed({"delay": Length(seconds=HOUR)})),
        rule(r"daily(?=$|[.,!]| until)", fixed({"delay": Length(days=1)})),
    ),
    r"(?:back|again|you) in \d": (
        rule(
            r"(?:back|again|you) in (\d\d?)(?=$|[.!](?!\w))",
            lambda match: {"delay": length(f"{match[1]} minutes")},
        ),
    ),
}
