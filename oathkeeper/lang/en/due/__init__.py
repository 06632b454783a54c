"""The English grammar. Its patterns read what `normalise` returns."""

from oathkeeper.lang.due.grammar import Grammar
from oathkeeper.lang.en.due import clocks, dates, delays
from oathkeeper.lang.en.due.amounts import normalise
from oathkeeper.lang.en.due.context import job_length, role

GRAMMAR = Grammar(
    normalise=normalise,
    rules=delays.RULES | dates.RULES | clocks.RULES,
    joint=r"[, ]{0,2}(?:(?:on|at|of|in|around|-) ){0,2}(?:the )?\(?|\),? ",
    divide=r"[.;!?]|\b(?:and|then|or|but|so|about|that|to(?! you))\b",
    role=role,
    unit_hint=r"sec|min|hour|hr|day|week|month|\d ?[smhdw]\b",
    job_length=job_length,
)
