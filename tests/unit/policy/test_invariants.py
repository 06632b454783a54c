"""Whatever happens, in whatever order: the promises that policy itself makes."""

from datetime import timedelta
from itertools import pairwise

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from oathkeeper.model.events import (
    Accepted,
    Deferred,
    Refused,
    Replied,
    Unanswered,
    Unconfirmed,
    Undeliverable,
    Working,
)
from oathkeeper.model.lifecycle import MAX_HISTORY, TRANSITIONS
from oathkeeper.model.records import KEEP_FINISHED, Backing, Status
from oathkeeper.policy import orders
from tests.support.world import World

RESULTS = [
    "[Oath Delivered] 42",
    "The build passed.",
    "The backup finished. I'll check the mirror in 1 minute.",
]
NO_RESULTS = ["", "NO_REPLY", "[Oath Delivered]", "Still running.", "Not yet. I'll look again in 10 seconds."]
PROMISES = [
    "I'll tell you when the build is done.",
    "I'll check the backup in 2 minutes.",
    "I'll remind you about the dentist tomorrow at 9.",
    "Fetching the totals now.",
    "2 of 5 done, waiting on the rest.",
]
OUTCOMES = [
    *map(Replied, RESULTS + NO_RESULTS),
    *(Accepted(), Unanswered("suppressed"), Deferred("busy"), Refused("409"), Refused("429", 600)),
    *(Unconfirmed("timeout"), Undeliverable("gone")),
    None,  # The sender dies.
]
LENGTHS = st.sampled_from([1, 20, 130, 400, 2000, 4000, 90_000])
HOUR = timedelta(hours=1)


class Oaths(RuleBasedStateMachine):
    @initialize(most=st.sampled_from([1, 3, 6]), delay=st.sampled_from([0, 300]), is_quiet=st.booleans())
    def start(self, most, delay, is_quiet):
        quiet = {"quietHours": {"start": "09:04", "end": "11:00"}} if is_quiet else {}
        self.world = World(recheck={"maxWakes": most}, defaultDelaySeconds=delay, **quiet)
        self.world.answer = self.runtime
        self.furthest = self.world.now
        self.outcome = Accepted()
        self.busy_until = None
        self.before_reset = set()
        self.answered = set()
        self.arrived = {}
        """The wakes that the runtime took, by id."""

    def runtime(self):
        self.on_wake(self.world.sent[-1], self.outcome)
        return self.outcome

    def on_wake(self, sent, outcome):
        assert not self.world.paused
        assert self.busy_until is None or self.busy_until <= sent.at
        assert self.before_reset.isdisjoint(sent.oath_ids)
        assert sent.id not in self.arrived, "an accepted wake was sent again"
        if isinstance(outcome, Accepted | Replied | Unanswered):
            self.arrived[sent.id] = sent
        if isinstance(outcome, Replied) and outcome.text in RESULTS:
            self.answered.update(sent.oath_ids)

    @rule(
        text=st.sampled_from(PROMISES * 2 + RESULTS + NO_RESULTS),
        user=st.sampled_from(["", "any news?", "never mind", "What is a quine?"]),
        flavour=st.sampled_from(["plain"] * 3 + ["backed", "interrupted", "other route", "reply", "hook"]),
    )
    def turn_ends(self, text, user, flavour):
        world = self.world
        fields = {
            "backed": {"backing": [Backing(id="task", description="build")]},
            "interrupted": {"interrupted": True},
            "other route": {"route": {"topic": len(world.oaths)}},
            "reply": {"wake_id": world.sent[-1].id} if world.sent else {},
            "hook": {"can_continue": True},
        }.get(flavour, {})
        if world.sent and text not in NO_RESULTS and flavour != "interrupted":
            self.answered.update(world.sent[-1].oath_ids)
        self.busy_until = None
        world.turn(text, user, **fields)
        if flavour == "hook" and world.ask_for_continue():
            self.on_wake(world.sent[-1], Accepted())

    @rule(count=st.sampled_from([3, 14]))
    def many_promises(self, count):
        self.busy_until = None
        for number in range(count):
            self.world.turn(f"I'll look at ticket #{number} in {number + 1} seconds.")
            if self.world.sent:
                self.answered.update(self.world.sent[-1].oath_ids)

    @rule(is_new=st.booleans())
    def turn_runs(self, is_new):
        self.world.begin_turn("a question") if is_new else self.world.event(Working)
        self.busy_until = self.world.now + timedelta(minutes=10)

    @rule(seconds=LENGTHS, outcome=st.sampled_from(OUTCOMES))
    def time_passes(self, seconds, outcome):
        self.outcome = outcome
        self.world.wait(seconds=seconds if outcome != Deferred("busy") else min(seconds, 400))

    @rule(seconds=st.sampled_from([-3600, -5, 600, 400_000]))
    def clock_jumps(self, seconds):
        self.world.sleep(seconds=seconds)

    @rule()
    def daemon_restarts(self):
        self.world.restart()

    @rule(paused=st.sampled_from([True, False, False]))
    def person_pauses(self, paused):
        self.world.pause(paused)

    @precondition(lambda self: self.world.sent)
    @rule()
    def person_resets(self):
        self.world.reset()
        self.busy_until = None
        self.before_reset.update(self.world.seen)

    @precondition(lambda self: self.world.conversation.open_oaths)
    @rule(order=st.sampled_from(["cancel", "deliver"]))
    def person_orders(self, order):
        oath = self.world.conversation.open_oaths[0]
        with self.world.edit() as moment:
            if order == "cancel":
                orders.cancel(oath, moment)
            elif oath.status != Status.DELIVERING:
                orders.deliver(self.world.conversation, oath, moment)

    @invariant()
    def transitions_are_legal(self):
        for oath in self.world.oaths:
            # A history that is full has lost the steps after its first.
            for one, other in pairwise(oath.history[len(oath.history) == MAX_HISTORY :]):
                assert one.status == other.status or other.status in TRANSITIONS[one.status]

    @invariant()
    def wakes_stay_within_the_caps(self):
        arrived = list(self.arrived.values())
        for family in {oath.family for oath in self.world.oaths}:
            members = {oath.id for oath in self.world.oaths if oath.family == family}
            wakes = sum(not members.isdisjoint(sent.oath_ids) for sent in arrived)
            assert wakes <= self.world.settings.recheck.max_wakes
        for start in range(len(arrived) - 12):
            times = [sent.at for sent in arrived[start : start + 13]]
            assert times != sorted(times) or times[-1] - times[0] >= HOUR

    @invariant()
    def nothing_is_delivered_without_an_answer(self):
        for oath in self.world.oaths:
            if oath.status == Status.DELIVERED:
                assert oath.id in self.answered and oath.result not in NO_RESULTS

    @invariant()
    def no_oath_is_lost(self):
        world = self.world
        self.furthest = max(self.furthest, world.now)
        stored = {oath.id for oath in world.conversation.oaths}
        for oath in world.oaths:
            assert oath.id in stored or not oath.status.is_open
            if oath.finished_at and oath.finished_at + KEEP_FINISHED > self.furthest:
                assert oath.id in stored
        assert world.conversation.next_at or not world.conversation.open_oaths

    def teardown(self):
        """Left alone, every oath ends."""
        if hasattr(self, "world"):
            self.outcome = Accepted() if self.outcome == Deferred("busy") else self.outcome
            self.world.wait(days=45)
            assert not any(status.is_open for status in self.world.statuses)


TestOaths = Oaths.TestCase
TestOaths.settings = settings(
    max_examples=30,
    stateful_step_count=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
