"""What the daemon does with an event, for benchmarks that have no daemon and no store."""

from oathkeeper.policy import clock, reading, turns
from oathkeeper.policy.moment import Moment
from oathkeeper.runtimes import dialects


def apply(conversation, event, settings):
    moment = Moment(event.at, settings)
    turns.apply(conversation, event, reading.read(conversation, event, settings, dialects.known()), moment)
    clock.tick(conversation, moment)
