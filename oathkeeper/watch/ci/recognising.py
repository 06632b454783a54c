"""Whether a promise waits on CI, and on which. It reads the turn, and nothing else."""

import re
from dataclasses import replace

from oathkeeper.lang.progress import says
from oathkeeper.watch import Clues
from oathkeeper.watch.ci.commands import Trail, trail
from oathkeeper.watch.ci.references import REPOSITORY, Forge, Reference, addresses

MOST = 5

_NUMBER = r"([1-9][0-9]{0,17})(?![0-9]|[.,][0-9])"
_PULL = re.compile(
    rf"(?i)(?<![a-z])(?:(pr|pull request)|mr|merge request)s?(?: ?[#!]|[ (*`\[]+[#!]?){_NUMBER}"
)
_RUN = re.compile(rf"(?i)(?<![a-z])(?:(run)|pipeline)(?: id)?[ :*`#\[]+(?=[0-9]{{5}}){_NUMBER}")
_BARE = re.compile(rf"(?<![A-Za-z0-9&])({REPOSITORY})?#{_NUMBER}|(?<![^\s(])!{_NUMBER}")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n。]")


def awaited(clues: Clues) -> list[Reference]:
    found = trail(clues.calls)
    if not _is_about_ci(clues, found):
        return []
    # The same number may stand elsewhere with its whole address.
    placed = [*found.touched, *addresses("\n".join([*(c.output for c in clues.calls), clues.message]))]
    chosen = {(each.kind, each.name, each.repository): each for each in _likeliest(clues, found)}
    return list(dict.fromkeys(_fullest(each, placed) for each in chosen.values()))[:MOST]


def is_for_merge(clues: Clues) -> bool:
    """An agent that is to merge it itself would wait for ever."""
    is_said = clues.awaited != clues.promise and says("merged", _words(clues))
    return bool(is_said) and not says("will_merge", clues.message)


def _words(clues: Clues) -> str:
    """What it waits on. "When it is done" leaves that to the words before."""
    return _lead(clues) if says("pronoun", clues.awaited) else clues.awaited


def _lead(clues: Clues) -> str:
    """The promise as far as its condition. The rest is what the agent will do afterwards."""
    return "".join(clues.promise.partition(clues.awaited)[:2])


def _is_about_ci(clues: Clues, found: Trail) -> bool:
    words = _words(clues)
    if says("forge", words):
        return True
    if says("outside", words) or says("not_ci", words):
        return False
    if says("merged", words) or _names_a_run(words):
        return True
    earlier, is_found, _ = clues.message.partition(clues.promise[:30])
    before = _SENTENCE_END.split(earlier.strip())[-1] if is_found else ""
    near, around = f"{before} {_lead(clues)}", f"{before} {clues.promise}"
    is_said = says("forge", near) or _names_a_run(near)
    if says("ci", words):
        return bool(
            is_said or found.ends_on_ci or _named(around) or _bare(words) or _bare(around, surely=True)
        )
    is_vague = clues.awaited == clues.promise or says("pronoun", clues.awaited) or says("unnamed", words)
    return bool(is_vague and not says("not_ci", near) and (found.ends_waiting or is_said))


def _names_a_run(text: str) -> bool:
    return any(each.kind == "run" for each in _named(text))


def _likeliest(clues: Clues, found: Trail) -> list[Reference]:
    """A `#12` is as often an issue, so it counts only where the words around it make it a pull request."""
    promised = _named(clues.promise) + _bare(clues.promise)
    spoken = {each.name for each in _named(clues.message) + _bare(clues.message)}
    numbered = [each for each in found.touched if each.kind != "branch"]
    sentences = [each for each in _SENTENCE_END.split(clues.message) if says("ci", each)]
    everywhere = [each for each in _named(clues.message) if each.name not in found.over]
    is_conditional = clues.awaited != clues.promise
    ranks = [
        (_named(clues.awaited) or _bare(clues.awaited, surely=not is_conditional)),
        [each for each in numbered if each.name in {one.name for one in promised}][-1:],
        [each for each in found.touched[-1:] if each.kind != "branch"],
        _named(clues.promise) or _bare(clues.promise, surely=True),
        [each for each in numbered if each.name in spoken][-1:],
        next(filter(None, (_named(each) or _bare(each, surely=True) for each in reversed(sentences))), []),
        everywhere if len({each.name for each in everywhere}) == 1 else [],
        found.touched[-1:],
    ]
    going = ([each for each in rank if each.name not in found.over] for rank in ranks)
    return next(filter(None, going), [])


def _named(text: str) -> list[Reference]:
    """What says itself that it is a pull request or a run."""
    found = [each for each in addresses(text) if each.kind != "commit"]
    linked = {each.name for each in found}
    pulls = [
        Reference("pull", name, None if is_usual else "gitlab") for is_usual, name in _PULL.findall(text)
    ]
    runs = [Reference("run", name, "github" if is_run else None) for is_run, name in _RUN.findall(text)]
    return found + [each for each in pulls + runs if each.name not in linked]


def _bare(text: str, *, surely: bool = False) -> list[Reference]:
    found = []
    for each in _BARE.finditer(text):
        if not surely or says("before_pull", text[max(each.start() - 100, 0) : each.start()]):
            forge: Forge | None = None if each[2] else "gitlab"
            found.append(Reference("pull", each[2] or each[3], forge, repository=each[1]))
    return found


def _fullest(reference: Reference, placed: list[Reference]) -> Reference:
    if reference.repository or reference.kind == "branch":
        return reference
    same = [each for each in placed if (each.kind, each.name) == (reference.kind, reference.name)]
    fullest = max(
        reversed(same), key=lambda each: (bool(each.host), bool(each.repository)), default=reference
    )
    return replace(fullest, forge=fullest.forge or reference.forge)
