"""What the English rules share: word edges, and tests of a piece's neighbours."""

from oathkeeper.lang.due.grammar import Match, Reader, Rule, Strength, Weigher, compiled

CLOSED = (
    r"(?=$|\s?[^\w\s'%°$/+-]| - | (?:and|or|but|so|then|to|if|when|once|unless|with|for|about|after|before|"
    r"at|on|in|by|as|i|we|you|it|this|that|next|today|tonight|tomorrow|sharp|please|max|tops|either|"
    r"\w{3,6}day|utc|gmt|[ecmp][sd]?t|\w{2,12} time|\d\d?(?::\d\d| ?[ap]m))\b)"
)
"""No noun follows, so a number before this counts nothing: "at 3" and not "at 3 options"."""


def rule(pattern: str, read: Reader, strength: Strength | Weigher = Strength.SURE) -> Rule:
    """A piece is whole words, and no part of a path, a name ("Monday.com") or a possessive."""
    return Rule(
        rf"(?<![\w/\\#$=.:])(?<![a-z]-)(?:{pattern})(?![\w/\\%@=]|[.:]\w|'s|-(?!\d)\w)", read, strength
    )


def is_closed(match: Match) -> bool:
    return bool(compiled(CLOSED).match(match.string, match.end()))


def follows(match: Match, words: str) -> bool:
    """Whether the pattern `words` stands just before the match."""
    start = match.start()
    return bool(compiled(rf"\b(?:{words}) $").search(match.string, max(0, start - 60), start))


def names_a_thing(match: Match) -> bool:
    """As in "fix the end of month report"."""
    return (
        match[0].startswith("the ")
        and not is_closed(match)
        and not follows(match, "by|at|before|until|in|on")
    )


def sure_after(words: str, otherwise: Strength = Strength.WEAK) -> Weigher:
    return lambda match: Strength.SURE if follows(match, words) else otherwise
