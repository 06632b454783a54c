"""Putting policy's questions to the language model, off the hook's path."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from oathkeeper.config import Settings
from oathkeeper.detect import llm
from oathkeeper.detect.llm import Classifier, ClassifierError, Verdict
from oathkeeper.detect.openai_classifier import openai_classifier
from oathkeeper.model.errors import SettingsError
from oathkeeper.model.records import Oath
from oathkeeper.policy.moment import Doubt
from oathkeeper.runtimes.base import Runtime
from oathkeeper.system.problems import Problems

T = TypeVar("T")

TOPIC = "classifier"
COOL_DOWN_SECONDS = 300


def find_classifier(settings: Settings, runtimes: Iterable[Runtime]) -> Classifier | None:
    """An endpoint that the person named comes first, then a runtime's model, then OpenAI's own."""
    if settings.classifier_base_url and not settings.classifier_agent_id:
        return openai_classifier(settings)
    lent = (runtime.classifier(settings) for runtime in runtimes)
    return next(filter(None, lent), None) or openai_classifier(settings)


def require_classifier(settings: Settings, runtimes: Iterable[Runtime], source: object) -> None:
    if (settings.llm_confirm or settings.llm_dedup) and find_classifier(settings, runtimes) is None:
        stage = "llmConfirm" if settings.llm_confirm else "llmDedup"
        raise SettingsError(
            f'{source}: "{stage}" needs a language model; set "classifierModel" '
            '(and "classifierBaseUrl" unless it is OpenAI\'s), or set up a Letta server.'
        )


class Judge:
    def __init__(self, runtimes: Iterable[Runtime], problems: Problems, count: Callable[[str], None]) -> None:
        self._runtimes = runtimes
        self._problems = problems
        self._count = count
        self._resting: tuple[Settings, float] | None = None

    def judge(self, oath: Oath, others: list[Oath], settings: Settings) -> tuple[Verdict | None, str | None]:
        """The verdict on a new oath, and the id of the open one that it repeats."""
        verdict = None
        if settings.llm_confirm:
            verdict = self._ask(settings, lambda model: llm.confirm(model, oath.promise, oath.context))
        if not (settings.llm_dedup and others) or (verdict and not verdict.is_promise):
            return verdict, None
        texts = [other.promise.text for other in others]
        index = self._ask(settings, lambda model: llm.find_duplicate(model, oath.promise.text, texts))
        return verdict, None if index is None else others[index].id

    def was_kept(self, doubt: Doubt, settings: Settings) -> bool:
        return bool(self._ask(settings, lambda m: llm.was_kept(m, doubt.oath.promise.text, doubt.message)))

    def _ask(self, settings: Settings, question: Callable[[Classifier], T]) -> T | None:
        # New settings may be the cure, so they end the cool-down.
        if self._resting and self._resting[0] is settings and time.monotonic() < self._resting[1]:
            return None
        classifier = find_classifier(settings, self._runtimes)
        if classifier is None:
            return None
        self._count("model_calls")
        try:
            answer = question(classifier)
        except ClassifierError as error:
            self._resting = settings, time.monotonic() + COOL_DOWN_SECONDS
            self._problems.report(TOPIC, f"{error} The local rules decide alone for the next 5 minutes.")
            return None
        self._problems.clear(TOPIC)
        return answer
