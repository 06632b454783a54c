"""A language's rules for people's speech.

An agent that "will check" has promised to come back; a person promises errands, and says "I'll" about much
that is none. A pack's speech.toml adds to its rules for agents, or with `replaces` stands in their place.
"""

from functools import cache

from oathkeeper.detect.rules import Rules, rules_for, rules_of, table
from oathkeeper.lang.language import Language, read_toml

# A pack need give none of these patterns.
_OPTIONAL = """
promise_start filler stutter hedge points_back own_object assent request errand_asked
in_the_meeting afterwards done hands_over no_matter beside_a_name may_be_a_name listener
"""
_ALWAYS_KEPT = ("negated", "doubted")
# These ask whether an agent is to be woken. A person owes any errand, and one with a condition too.
_ONLY_FOR_AGENTS = (
    "no task in sight",
    "a manner, not a task",
    "hypothetical",
    "waits for the person",
    "hangs on the person",
)


def spoken_rules(text: str) -> list[Rules]:
    """Those of each language that claims the text, the likeliest first."""
    return [_spoken(each.language) for each in rules_of(text)]


@cache
def _spoken(language: Language) -> Rules:
    file, written = language.folder / "speech.toml", rules_for(language)
    own = read_toml(file) if file.exists() else {}
    pack = {
        "words": language.promises["words"] | own.get("words", {}),
        "patterns": dict.fromkeys(_OPTIONAL.split(), "(?!)") | own.get("patterns", {}),
    }
    if own.get("replaces"):
        cues, signals = [], [each for each in written.signals if each.name in _ALWAYS_KEPT]
    else:
        cues = [
            {"name": name, **table()["cues"][name], **cue} for name, cue in language.promises["cues"].items()
        ]
        signals = [each for each in written.signals if each.name not in _ONLY_FOR_AGENTS]
    # What a person waits for or does at once is not owed afterwards.
    cues = [each for each in cues if each["kind"] == "will"] + own.get("cue", [])
    rules = Rules(language, pack, cues, own.get("signal", []))
    rules.signals = sorted(rules.signals + signals, key=lambda each: each.weight < 0)
    rules.patterns = written.patterns | rules.patterns
    return rules
