import queue
import time
from datetime import UTC, datetime, timedelta

import pytest
from apscheduler.schedulers import base

from oathkeeper.keeper.alarms import Alarms
from tests.support.store_suite import KEY


@pytest.fixture
def rung():
    return queue.Queue()


@pytest.fixture
def alarms(rung):
    alarms = Alarms(rung.put)
    alarms.start()
    yield alarms
    alarms.stop()


def test_an_alarm_that_is_days_late_still_rings(alarms, rung):
    alarms.set(KEY, datetime.now(UTC) - timedelta(days=3))
    assert rung.get(timeout=30) == KEY


def test_a_later_time_does_not_replace_an_earlier_one(alarms, rung):
    alarms.set(KEY, datetime.now(UTC) + timedelta(seconds=0.1))
    alarms.set(KEY, datetime.now(UTC) + timedelta(days=1))
    assert rung.get(timeout=30) == KEY


def test_an_alarm_rings_when_a_suspend_has_carried_the_clock_past_it(alarms, rung, monkeypatch):
    class AfterSuspend(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(hours=2)

    alarms.set(KEY, datetime.now(UTC) + timedelta(hours=1))
    with pytest.raises(queue.Empty):
        rung.get(timeout=0.2)
    real = time.time
    monkeypatch.setattr(base, "datetime", AfterSuspend)
    monkeypatch.setattr(time, "time", lambda: real() + 7200)
    alarms.follow_the_clock()
    assert rung.get(timeout=30) == KEY
