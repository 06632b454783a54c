"""How people promise things in English, as opposed to how agents do."""

import re


def _any_of(listed: str) -> str:
    return "(?:" + listed.replace(", ", "|") + r")\b"


_FILLER = re.compile(
    r"(?<![\w-])(?:u[hm]+|erm?|you know,|i mean,)(?![\w-]),? *|\b\w+- (?:- )*|(?<= )- ", re.I
)
_STUTTER = re.compile(r"\b([a-z']+(?: [a-z']+){0,2}),?(?: \1\b(?!'))+", re.I)

_ADVERBS = (
    "(?:"
    + _any_of(
        "just, also, then, still, first, definitely, certainly, probably, maybe, perhaps, actually, really, "
        "quickly, happily, gladly, personally, absolutely, totally, hopefully, sort of, kind of, you know, "
        "go ahead and, try to, try and, have to, need to, make sure to, be sure to, remember to, be happy to"
    )
    + ",? )*"
)
# How much each way of putting it counts. A weak one needs an errand or a time as well.
_FORMS = {
    r"i'll|i will|i shall|i promise(?: you)?(?: to)?|i commit to": 2.0,
    r"(?:i'm|i am) (?:going to|gonna|planning to)|i (?:plan|intend) to": 1.0,
    r"we'll|we will|(?:we're|we are) (?:going to|gonna)": 0.25,
    r"i can|(?:i'm|i am|i'd be) (?:happy|glad) to|let me": 0.25,
    r"i (?:need|have) to|i've got to|i gotta|i must": 0.0,
}
_PROMISES = [
    (re.compile(rf"\b(?:{form}),? {_ADVERBS}(?P<rest>\w.*)", re.I), weight) for form, weight in _FORMS.items()
]
_ERRAND = re.compile(
    _any_of(
        "send, e-?mail, mail, forward, share, circulate, distribute, call, ring, text, message, ping, ask, "
        "contact, reach out, talk (?:to|with), speak (?:to|with), chat with, follow up, circle back, "
        r"get back, get in touch, let \w+ know, keep \w+ posted, check, double-check, confirm, review, "
        "look (?:into|at (?:it|that|this)), take a (?:\\w+ )?look, find out, "
        "sort (?:\\w+ )?out, dig, investigate, come up with, work on, draft, write (?:\\w+ )?up, write to, "
        "prepare, put (?:\\w+ )?together, set (?:\\w+ )?up, schedule, book, arrange, organi[sz]e, order, "
        "pay, bring, deliver, submit, upload, download, publish, update, fix, finish, handle, take care, "
        r"introduce, invite, remind, provide, get (?:you|(?:\w+ ){1,3}(?:to you|done|over)), "
        r"do (?:that|it|this)(?= ?[.,!]| for| by|$), take (?:that|it|this)(?= ?[.,!]| on|$)"
    ),
    re.I,
)
_LATER = re.compile(
    r"\b"
    + _any_of(
        "today, tonight, tomorrow, later, next (?:week|month|time), this (?:week|afternoon|evening|weekend), "
        r"(?:mon|tues|wednes|thurs|fri|satur|sun)day, after (?:the|this) \w+, end of (?:the )?\w+, eo[dw], "
        r"by \d+, in (?:an?|\d+|two|three|ten) (?:minute|hour|day|week)s?"
    ),
    re.I,
)
# States, figures of speech, and what is over before the meeting is.
_NO_TASK = re.compile(
    _any_of(
        r"not, never, be(?! (?:\w+ing|in touch|done|ready|there (?:at|by))), bet, admit, say, know, need, "
        r"want, miss, enjoy, love, like, hate, tend, end up, pretend, assume, suppose, guess, stay, "
        r"think(?! about| through| it), see(?! (?:if|what|whether|about|to)), tell you (?:what|why), "
        r"have(?! \w+ (?:\w+ ){0,4}(?:by|ready|done|for|to|over|tomorrow|today)| a (?:look|word|go)), "
        r"pass(?! \w+ (?:\w+ )?(?:on|along|to)), go (?:first|next|last), start (?:off|with|by), back up, "
        r"(?:start|begin|go|stop|wait|try|drop off)(?= ?[.,!]| now|$), leave(?= (?:it|you|in|at|on|now)), "
        r"(?:un)?mute, (?:share|stop sharing) (?:my|the) screen, let you (?:go|finish), catch you, "
        r"hand (?:it )?over to, talk to you (?:later|soon), take that as, rephrase, repeat, to(?= ?\.|$)"
    ),
    re.I,
)
_NOT_MEANT = re.compile(
    r"\b(?:(?:said|says?|saying|thought|told \w+|(?:it's|was|he's|she's) like),? (?:\w+,? ){0,2}|"
    r"(?:don't|do not|doubt|not sure)(?: think| know)?(?: that| if| whether| when)? |"
    r"(?:if|unless|whether|when|until|because|how long|like) |(?:sometimes|usually|often|normally)\b.*)$",
    re.I,
)
_HABIT = re.compile(r"(?:usually|sometimes|often|always|normally|typically)\b", re.I)
_IDIOM = re.compile(
    r"^(?:\w+[,!]? ){0,2}(?:will do|(?:i'm |i am )?on it|i will|i can do)(?: ?[.,!]|$)"
    r"|\b(?:leave (?:it|that) (?:with|to) me|consider it done|that(?: one)?'s on me to"
    r"|i owe you (?:an?|the|that) "
    r"|you'll (?:have|get) (?:\w+ ){1,3}(?:by|from me|tomorrow|today|tonight))"
    rf"|^(?:\w+, )?will (?!you|we|i\b){_ERRAND.pattern}",
    re.I,
)
_HEDGE = re.compile(r"\b(?:maybe|perhaps|probably|hopefully|try (?:to|and)|i think|i guess|if)\b", re.I)
_POINTS_BACK = re.compile(
    r"\b(?:i'll|i will|i can|let me|going to|gonna|we'll|will|to) (?:[\w']+ ){1,4}?"
    r"(?:it|them|(?:that|this|those|these|one|so)(?= ?[.,!]|$"
    r"| (?:one|by|on|for|to|in|at|over|out|up|off|after|before|and|"
    r"today|tonight|tomorrow|later|now|next|right|first|then|this|done|\w+day)\b))\b",
    re.I,
)
_OWN_OBJECT = re.compile(r"\b(?:the|an?|my|your|our) (?!look\b)", re.I)
_ASSENT = re.compile(
    r"(?:(?:yes|yeah|yep|yup|ok(?:ay)?|sure(?: thing)?|of course|absolutely|certainly|definitely|no problem|"
    r"can do|happy to|you got it)\b[ ,.!]*){1,3}(?:(?:by|on|before) [\w: ]{1,20}[.!]?)?",
    re.I,
)

ANY_CUE = re.compile(
    r"'ll\b|\b(?:will|shall|going to|gonna|let me|on it|to me|with me|on me|it done|happy to|glad to|got to|"
    r"planning to|i (?:can|promise|commit|plan|intend|need|have to|gotta|must|owe))\b",
    re.I,
)
PROMISE_START = re.compile(r"(?=\bi(?:'ll| will|'m going to|'m gonna) )", re.I)
REQUEST = re.compile(
    r"\b(?:(?:can|could|would|will) (?:you|someone|somebody|anyone)|please|do you mind|any chance you|"
    r"(?:need|want|like) you to|who(?:'s| is| can| will| wants)|don't forget|remember to|make sure)\b",
    re.I,
)
ERRAND_ASKED = re.compile(
    rf"\b(?:(?:can|could|would|will) you|please|you to),? (?:please )?{_ADVERBS}"
    rf"(?!share (?:your|the) screen){_ERRAND.pattern}"
    r"[^.!?]*[.!?]?(?: thanks?(?: you)?[.!]?)?$",
    re.I,
)


def fluent(sentence: str) -> str:
    """The sentence without ums, broken words and repeats."""
    return _STUTTER.sub(r"\1", " ".join(_FILLER.sub("", sentence).split()))


def score(sentence: str) -> float:
    """Above 1 for a promise."""
    if sentence.endswith("?") and not re.search(r", (?:ok(?:ay)?|all ?right|yeah)\?$", sentence, re.I):
        return 0
    best = 2.0 if _IDIOM.search(sentence) else 0.0
    for pattern, weight in _PROMISES:
        position = 0
        while found := pattern.search(sentence, position):
            position, rest = found.start("rest"), found["rest"]
            if _NO_TASK.match(rest) or _HABIT.match(rest) or _NOT_MEANT.search(sentence[: found.start()]):
                continue
            best = max(best, weight + bool(_ERRAND.match(rest)) + 0.5 * bool(_LATER.search(sentence)))
    return best


def is_hedged(sentence: str) -> bool:
    return bool(_HEDGE.search(sentence))


def leans_on_request(sentence: str) -> bool:
    if found := _POINTS_BACK.search(sentence):
        # In "I'll fix the chart and send it", "it" is the chart.
        return not _OWN_OBJECT.search(sentence[: found.end()])
    return bool(_IDIOM.search(sentence)) and not _OWN_OBJECT.search(sentence)


def is_assent(line: str) -> bool:
    return bool(_ASSENT.fullmatch(line.strip()))
