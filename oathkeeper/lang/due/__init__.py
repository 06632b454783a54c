"""Due times and durations. docs/due-times.md has the grammar and its conventions."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache
from importlib import import_module

from oathkeeper.lang.due import table
from oathkeeper.lang.due.grammar import Grammar
from oathkeeper.lang.due.resolve import resolve
from oathkeeper.lang.language import Language, languages, languages_of, read_toml


def find_due(clause: str, now: datetime, language: Language | None = None) -> datetime | None:
    """When the clause says that something will be done: after `now`, and in its zone."""
    for grammar in _grammars(clause, language):
        for when in grammar.deadlines(clause):
            if due := resolve(when, now):
                return due
    return None


def find_duration(text: str) -> float | None:
    """How many seconds the text says that a job will take."""
    return next(filter(None, (grammar.duration(text) for grammar in _grammars(text))), None)


def without_times(text: str) -> str:
    """The text in lower case, with numbers as digits and with no phrase that says when."""
    for grammar in _grammars(text):
        text = grammar.without_times(text)
    return text


def _grammars(text: str, known: Language | None = None) -> Iterator[Grammar]:
    """English is always tried, since "ETA 5 min" and ISO dates turn up in every language."""
    claiming = (known,) if known else languages_of(text)
    return map(_grammar, dict.fromkeys((*claiming, languages()["en"])))


@cache
def _grammar(language: Language) -> Grammar:
    if (file := language.folder / "due.toml").exists():
        return table.grammar(read_toml(file), language.spaces)
    grammar: Grammar = import_module(f"oathkeeper.lang.{language.code}.due").GRAMMAR
    return grammar
