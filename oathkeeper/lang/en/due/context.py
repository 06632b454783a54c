"""Whether an English time phrase says when something will be done, or is only talked about."""

from oathkeeper.lang.due.grammar import CONTEXT, Role, compiled
from oathkeeper.lang.due.when import Length, When
from oathkeeper.lang.en.due.amounts import HEDGE, LENGTH, UNIT, length

_FUTURE = (
    r"'ll\b|\b(?:will|shall|going to|gonna|let me|let's|can|should|plan(?:ning)? to|expect|"
    r"remind(?:er|ing)?|scheduled?)\b"
)
_SPEAKER = r"\b(?:(?:i|we)(?:'ll| will|(?:'m|'re| am| are) (?:going to|gonna))|let me)\b"
_PAST_VERB = (
    r"(?:was|were|had|did|took|ran|sent|went|came|got|saw|said|told|wrote|made|began|broke|met|spoke|"
    r"gave|found|built|(?!need|feed|speed|proceed|scheduled|planned|expected|promised)[a-z]{2,20}ed)"
)
_DETERMINER = r"(?:the|a|an|your|my|our|their|his|its|those)"
_WORD = r"(?: [\w'#.-]{1,30})"

# "the logs from Monday", "move it to 3pm", "the Friday report", "whether you're free on Friday"
_TOPIC = (
    r"\b(?:since|from|of|(?<!up )(?<!get )to|about|regarding|last|past|previous|earlier|than|except|not|good|"
    r"called|named|says?|dated|happening|what's on|add|convert|parse|rename|replace|"
    rf"black|cyber|{_DETERMINER}|(?!it's|let's|that's)[a-z]{{1,20}}'s|"
    r"(?:you(?:'re| are)|s?he(?:'s| is)|they(?:'re| are)) (?:free|available|busy|open)(?: on)?) [\"']?$"
)
_ATTRIBUTE = (
    r" (?:intervals?|increments?|chunks?|windows?|buckets?|batches|steps|slots?|blocks?|bursts?|ago|"
    r"of (?:inactivity|idle|silence|data|logs|history)|earlier)\b"
)
# "the job that runs at 3am", "set it to refresh every hour", "make the token expire in a day"
_BEHAVIOUR = (
    rf"(?:\b(?:that|which|who|why|so|sure){_WORD}{{0,3}} "
    r"(?:is|are|(?:run|fire|start|happen|occur|open|close|end|leave|arrive|fail|crashe|refreshe|die|hang|"
    r"trigger|repeat|rotate|reset|poll|sync|finishe|complete|load|respond|return|stop|drop)s|retries)(?: on)?"
    rf"|\b(?:set|schedule|configure|change|make(?! sure)|update|add|write|create){_WORD}{{1,5}} "
    r"(?:to (?:run|fire|start|stop|trigger)"
    r"|(?<!and )(?<!then )(?:refresh|rotate|reset|repeat|retry|poll|sync))"
    r"|\b(?:expir(?:es?|ing|y)|tim(?:es?|ing) ?out|ttl))"
    r"(?: (?:once|automatically|only|again|itself|daily|nightly|weekly))? $"
)
_PAST_EVENT = r"\b(?:outage|incident|spike|crash|dip|gap|blip) $"
_APPOINTED = r"\b(?:remind|timer|alarm|ready|check-in|follow-up|re-?check|wake|aim|schedule a check)"
# "I'll read what you sent on Monday", but not "I'll get that fixed on Monday".
_RECALLED = (
    r"(?<!get )(?<!have )(?<!keep )\b(?:(?:that|which|who|why|what|we|i|they|he|she)"
    r"(?: you| it| the \w{1,20})?"
    rf"|\w{{1,20}}(?<!keep)(?<!get) you) "
    rf"(?!asked|requested|wanted|mentioned){_PAST_VERB}(?: on| in| me| us)? $"
)


def role(before: str, when: When, after: str) -> Role:
    def finds(pattern: str) -> bool:
        return bool(compiled(pattern).search(before))

    if (
        finds(_TOPIC)
        or finds(_BEHAVIOUR)
        or compiled(_ATTRIBUTE).match(after)
        or _is_past(before, when, after)
    ):
        return Role.OTHER
    if "clock" in when and finds(_PAST_EVENT):
        return Role.OTHER
    if before.endswith(" for "):
        # "I'll book a table for Friday" does not say when the booking is made.
        return Role.OTHER if finds(_SPEAKER) and not finds(_APPOINTED) else Role.PERHAPS
    # In "Your call is at 3, so I'll ping you at 2:45", the promise begins after the first time.
    return Role.DUE if finds(_SPEAKER) or not finds("[a-z]") else Role.PERHAPS


def _is_past(before: str, when: When, after: str) -> bool:
    if when.get("days", 0) > 0 or ("period" in when and when["period"][1] > 0):
        return False
    sentence = compiled(r"[.!?;] ").split(before)[-1]
    *ahead, since_future = compiled(_FUTURE).split(sentence)
    if ahead:
        is_ahead = "delay" in when or "by" in when  # "I'll see whether it passed in ten minutes"
        return not is_ahead and bool(compiled(_RECALLED).search(since_future))
    last_part = compiled(r", | - |\(|\b(?:and|but|so|back|again|next|coming|due)\b").split(sentence)[-1]
    verbs = compiled(rf"\b({_DETERMINER} |be )?{_PAST_VERB}\b").findall(last_part)
    return "" in verbs or bool(compiled(rf",? (?:i|we|you|it|they) {_PAST_VERB}\b").match(after))


_ANNOUNCED = (
    r"(?:\b(?:takes?|taking|needs?|lasts|runs for|eta|(?:estimated?|expect(?:ed)?)(?: time| duration)?|"
    r"remaining|usually|typically|normally|another|finishes|completes|ends|"
    r"(?:should|will|'ll|to) (?:be \w{1,12}|finish|complete|land|arrive|run|last|end|wrap up))"
    rf"(?: (?:is|of|at|in|within|for|me|it|us))?[: ] ?\(?|\( ?(?=about|around|roughly)){HEDGE}$"
)
_STILL_TO_RUN = r" (?:left|remaining|to go|more|longer|away)\b"
_OVER = rf"\b(?:took|was|were|ran|been|passed|timeout){_WORD}{{0,2}} (?:\( ?about )?$"
_JOB = rf"\b(\d{{1,4}})-({UNIT}) (?:job|build|run|task|suite|process|render|export|import|migration|deploy)\b"


def job_length(text: str) -> Length | None:
    """The first length that the text gives as still to run. What a job took is no guide."""
    if not compiled(rf"\d\+?[ -]?(?:more )?{UNIT}").search(text):
        return None
    for match in compiled(rf"(?<![\w.]){LENGTH}(?!\w|-[a-z]| ago|(?<=\dm) (?!to )[a-z]+s\b)").finditer(text):
        before = text[max(0, match.start() - CONTEXT) : match.start()]
        is_announced = compiled(_ANNOUNCED).search(before) and not compiled(_OVER).search(before)
        if is_announced or compiled(_STILL_TO_RUN).match(text, match.end()):
            return length(match[0])
    job = compiled(_JOB).search(text)
    return length(f"{job[1]} {job[2]}") if job else None
