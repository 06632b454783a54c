"""Due times and durations in English and Chinese. docs/due-times.md has the grammar and its conventions."""

import re
from datetime import datetime
from importlib import import_module

from oathkeeper.lang.due.grammar import Grammar
from oathkeeper.lang.due.resolve import resolve

_HAN = re.compile("[\u4e00-\u9fff]")


def find_due(clause: str, now: datetime) -> datetime | None:
    """When the clause says that something will be done: after `now`, and in its zone."""
    for grammar in _grammars(clause):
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


def _grammars(text: str) -> list[Grammar]:
    languages = ("zh", "en") if _HAN.search(text) else ("en",)
    return [import_module(f"oathkeeper.lang.{language}.due").GRAMMAR for language in languages]
