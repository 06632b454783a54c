"""The words in which agents say how work stands and people change their minds: each pack's `progress.toml`.

A pack may leave any pattern out. lang/en/progress.toml says what each is for.
"""

import re
import tomllib
from dataclasses import dataclass
from functools import cache

from oathkeeper.lang.language import Language, Pattern, languages_of


@dataclass(frozen=True)
class Words:
    """The patterns of the languages that one message is in. Each looks at text in lower case."""

    languages: tuple[Language, ...]

    @classmethod
    def of(cls, message: str) -> "Words":
        return cls(languages_of(message))

    def search(self, name: str, text: str) -> re.Match[str] | None:
        said = plain(text)
        for pattern in self._patterns(name):
            if found := pattern.search(said):
                return found
        return None

    def without(self, name: str, text: str) -> str:
        """The text in lower case, with spaces in place of each match."""
        said = plain(text)
        for pattern in self._patterns(name):
            said = pattern.sub(lambda found: " " * len(found[0]), said)
        return said

    def split(self, name: str, text: str) -> list[str]:
        """The text as it was written, cut at each match."""
        cuts = sorted(found.span() for each in self._patterns(name) for found in each.finditer(plain(text)))
        edges = [0, *(edge for cut in cuts for edge in cut), len(text)]
        return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]

    def texts(self, name: str) -> list[str]:
        """An entry that is plain words, and no pattern."""
        return [_sources(each)[name] for each in self.languages if name in _sources(each)]

    def _patterns(self, name: str) -> list[re.Pattern[str]]:
        return [_pack(each)[name].regex for each in self.languages if name in _pack(each)]


def says(name: str, text: str) -> re.Match[str] | None:
    return Words.of(text).search(name, text)


def plain(text: str) -> str:
    return text.lower().replace("’", "'")


@cache
def _sources(language: Language) -> dict[str, str]:
    file = language.folder / "progress.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.exists() else {}


@cache
def _pack(language: Language) -> dict[str, Pattern]:
    sources = _sources(language)
    if not language.spaces:
        return {name: Pattern(source, sources) for name, source in sources.items()}
    return {name: Pattern(rf"(?<!\w)<{name}>(?!\w)", sources) for name in sources}
