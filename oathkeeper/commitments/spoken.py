"""A language's rules for people's speech.

An agent that "will check" has promised to come back; a person promises errands, and says "I'll" about much
that is none. A pack may say how in its speech.toml. One that does not is read by its rules for agents.
"""

from copy import copy
from functools import cache

from oathkeeper.detect.rules import Rules, rules_for, rules_of
from oathkeeper.lang.language import Language, read_toml

# A pack need give none of these patterns.
_OPTIONAL = """
promise_start filler stutter hedge points_back own_object assent request errand_asked
in_the_meeting afterwards done hands_over no_matter beside_a_name may_be_a_name listener
"""
_BORROWED = ("negated", "doubted")
# These tell an agent's coming back from its other tasks, all of which are errands to a person.
_ONLY_FOR_AGENTS = ("no task in sight", "a manner, not a task")


def spoken_rules(text: str) -> list[Rules]:
    """Those of each language that claims the text, the likeliest first."""
    return [_spoken(each.language) for each in rules_of(text)]


@cache
def _spoken(language: Language) -> Rules:
    file, written = language.folder / "speech.toml", rules_for(language)
    own = read_toml(file) if file.exists() else {}
    pack = {
        "words": own.get("words", {}),
        "patterns": dict.fromkeys(_OPTIONAL.split(), "(?!)") | own.get("patterns", {}),
    }
    if "cue" in own:
        rules = Rules(language, pack, own["cue"], own["signal"])
        rules.signals += [each for each in written.signals if each.name in _BORROWED]
    else:
        rules = copy(written)
        rules.patterns = Rules(language, pack, [], []).patterns
        rules.cues = [each for each in written.cues if each.kind != "wait"]
        rules.signals = [each for each in written.signals if each.name not in _ONLY_FOR_AGENTS]
    rules.patterns = written.patterns | rules.patterns
    return rules
