"""Whether an English time phrase says when something will be done, or is only talked about."""

from oathkeeper.detect.due.english_amounts import HEDGE, LENGTH, length
from oathkeeper.detect.due.grammar import Role, compiled
from oathkeeper.detect.due.when import Length, When

CLOSED = (
    r"(?=$|\s?[^\w\s'%°$/+-]| - | (?:and|or|but|so|then|to|if|when|once|unless|with|for|about|after|before|"
    r"at|on|in|by|as|i|we|you|it|this|that|next|today|tonight|tomorrow|sharp|please|max|tops|either|"
    r"\w{3,6}day|utc|gmt|[ecmp][sd]?t|\w{2,12} time)\b)"
)
"""No noun follows, so a number before this counts nothing: "at 3" and not "at 3 options"."""

_FUTURE = (
    r"'ll\b|\b(?:will|shall|going to|gonna|let me|let's|can|should|plan(?:ning)? to|expect|"
    r"remind(?:er|ing)?|scheduled?)\b"
)
_SPEAKER = r"\b(?:(?:i|we)(?:'ll| will|(?:'m|'re| am| are) (?:going to|gonna))|let me)\b"
_PAST_VERB = (
    r"(?:was|were|had|did|took|ran|sent|went|came|got|saw|said|told|wrote|made|began|broke|met|spoke|"
    r"gave|left|found|built|(?!need|feed|speed|proceed|scheduled|planned|expected|promised)[a-z]{2,20}ed)"
)
_FEW_WORDS = r"(?: [\w'#.-]{1,30}){0,4} $"
_OBJECT = r"(?: [\w'#.-]{1,30}){1,5}"

# "the logs from Monday", "move it to 3pm", "the Friday report"
_TOPIC = (
    r"\b(?:since|from|of|(?<!up )to|till now|about|regarding|last|past|previous|earlier|than|except|not|good|"
    r"called|named|says?|dated|black|cyber|the|a|an|your|my|our|their|his|her|its|that|those|"
    r"[a-z]{1,20}'s(?<!it's)(?<!let's)(?<!that's)) [\"']?$"
)
_ATTRIBUTE = (
    r" (?:intervals?|increments?|chunks?|windows?|buckets?|batches|steps|slots?|blocks?|bursts?|ago|"
    r"of (?:inactivity|idle|silence|data|logs|history)|earlier)\b"
)
_AFTER_EVENT = r" (?:after|before|of) (?!that\b|which\b|now\b|i\b)"
# "the job that runs at 3am", "set it to refresh every hour", "make the token expire in a day"
_BEHAVIOUR = (
    r"(?:\b(?:that|which|who|so(?: that)?(?: it| they| the \w{1,20}))(?: only)? "
    r"(?:is|are|(?:run|fire|start|happen|occur|open|close|end|leave|arrive|fail|crashe?|refreshe?|"
    r"trigger|repeat|rotate|reset|poll|sync|finishe?|complete|load|respond|return)s|retries)"
    rf"|\b(?:set|configure|change|make|update|add|write|create){_OBJECT} "
    r"(?:to (?:run|fire|refresh|rotate|reset|repeat|retry|poll|sync|start|stop|trigger)|"
    r"refresh|rotate|reset|repeat|retry|poll|sync|finish|load|respond)"
    r"|\b(?:expir(?:es?|ing|y)|tim(?:es?|ing) ?out|ttl))(?: (?:once|automatically|only|again|itself))? $"
)
_APPOINTED = r"\b(?:remind|timer|alarm|ready|check-in|follow-up|re-?check|wake|aim|plan|schedule[d ]a check)"


def role(before: str, when: When, after: str) -> Role:
    def ends(pattern: str) -> bool:
        return bool(compiled(pattern).search(before))

    if ends(_TOPIC) or ends(_BEHAVIOUR) or compiled(_ATTRIBUTE).match(after):
        return Role.OTHER
    if "delay" in when and compiled(_AFTER_EVENT).match(after):
        return Role.OTHER
    if _is_past(before, when, after):
        return Role.OTHER
    if ends(r"\bfor (?:the )?$"):
        # "I'll book a table for Friday" does not say when the booking is made.
        return Role.OTHER if ends(_SPEAKER) and not ends(_APPOINTED) else Role.PERHAPS
    # In "Your call is at 3, so I'll ping you at 2:45", the promise begins after the first time.
    opens_clause = not compiled(r"[a-z]").search(before)
    return Role.PERHAPS if not opens_clause and not ends(_SPEAKER) else Role.DUE


def _is_past(before: str, when: When, after: str) -> bool:
    if when.get("days", 0) > 0 or when.get("period", ("", 0))[1] > 0:
        return False
    sentence = compiled(r"[.!?;] ").split(before)[-1]
    *ahead, since_future = compiled(_FUTURE).split(sentence)
    if not ahead:
        last_part = compiled(r", | - |\b(?:and|but|so)\b").split(sentence)[-1]
        reported = compiled(rf"(?<!be )(?<!'ve )\b{_PAST_VERB}\b").search(last_part)
        return bool(reported or compiled(rf",? (?:i|we|you|it|they) {_PAST_VERB}\b").match(after))
    if "delay" in when or "by" in when:  # "I'll see whether it passed in ten minutes"
        return False
    # "I'll read what you sent on Monday", but not "I'll have it finished on Monday".
    subject = r"\b(?:that|which|who|why|what|you|we|i|they|he|she)"
    verb = rf"(?:(?: it| the \w{{1,20}})? {_PAST_VERB}(?<!asked)(?<!requested)(?<!wanted)(?<!mentioned))"
    return bool(
        compiled(rf"(?<!get )(?<!have )(?<!keep ){subject}{verb}(?: \w{{1,8}})? $").search(since_future)
    )


def job_length(text: str) -> Length | None:
    """The first length that the text gives as still to run. What a job took is no guide."""
    if not compiled(LENGTH).search(text):
        return None
    ahead = (
        r"\b(?:takes?|taking|needs?|lasts|runs for|eta|estimated?(?: time| duration)?|"
        r"expect(?:ed)?(?: time| duration)?|remaining|usually|typically|normally|another|"
        r"(?:should|will|'ll|to) (?:be \w{1,12}|finish|complete|land|arrive|run|last|end|wrap up)|"
        r"finishes|completes|ends|(?<!was )due)"
        r"(?: (?:is|of|at|in|within|for|me|it|us))?[: ] ?\(?"
    )
    behind = r" (?:left|remaining|to go|more|longer|out|away|total)\b"
    for match in compiled(rf"(?<![\w.])({LENGTH})(?!\w|-[a-z]| ago)").finditer(text):
        before, after = text[max(0, match.start() - 80) : match.start()], text[match.end() : match.end() + 20]
        is_aside = compiled(r"\((?:about|around|roughly| ){1,3}$").search(before) and after.startswith(")")
        is_announced = compiled(rf"{ahead}{HEDGE}$").search(before) or is_aside
        is_over = compiled(rf"\b(?:took|was|were|ran|been|timeout){_FEW_WORDS}").search(before)
        if compiled(behind).match(after) or (is_announced and not is_over):
            return length(match[1])
    return None
