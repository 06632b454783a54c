"""This daemon's figures since it started, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from oathkeeper.keeper.loop import Loop
from oathkeeper.model.records import Conversation, Oath, Status

LATENESS_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1800)


class Metrics(Collector):
    def __init__(self, keeper: Loop) -> None:
        self._keeper = keeper
        self._registry = registry = CollectorRegistry()
        self._outcomes = Counter(
            "oathkeeper_oaths", "Oaths that ended, by outcome.", ["outcome"], registry=registry
        )
        self._retries = Counter("oathkeeper_retries", "Wakes that were sent again.", registry=registry)
        self._lateness = Histogram(
            "oathkeeper_wake_lateness_seconds",
            "From an oath's due time to the first try at its wake.",
            buckets=LATENESS_BUCKETS,
            registry=registry,
        )
        for status in Status:
            if not status.is_open and status != Status.PREFILTER_REJECTED:  # That one was never an oath.
                self._outcomes.labels(status.value)
        registry.register(self)
        keeper.ledger.on_transition = self._observe

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[CounterMetricFamily]:
        counters = self._keeper.counters
        yield CounterMetricFamily("oathkeeper_turns", "Turn ends taken.", counters["TurnEnded"])
        yield CounterMetricFamily(
            "oathkeeper_model_calls", "Questions put to the classifier.", counters["model_calls"]
        )

    def _observe(self, conversation: Conversation, oath: Oath) -> None:
        wake = conversation.wake
        if not oath.status.is_open:
            self._outcomes.labels(oath.status.value).inc()
        elif oath.status != Status.DELIVERING or wake is None or oath.due_at is None:
            return
        elif not wake.tries:
            self._lateness.observe((oath.history[-1].at - oath.due_at).total_seconds())
        elif oath.id == wake.oath_ids[0]:
            self._retries.inc()
