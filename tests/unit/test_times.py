from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from oathkeeper.model.errors import OathkeeperError
from oathkeeper.views import times

ZONE = ZoneInfo("Europe/Vienna")
NOW = datetime(2026, 3, 11, 10, 0, tzinfo=ZONE)


@pytest.mark.parametrize(
    ("words", "hours"),
    [
        ("in 2 hours", 2),
        (" 2H ", 2),
        ("for 90 minutes", 1.5),
        ("1h30m", 1.5),
        ("16:30", 6.5),
        ("until 4pm", 6),
        ("tomorrow at 9", 23),
        ("2026-03-11 12:00", 2),
        ("2026-03-11T12:00:00Z", 3),
        ("2小时后", 2),
    ],
)
def test_a_time_is_read_as_people_type_it(words, hours):
    assert times.read_time(words, NOW) == NOW + timedelta(hours=hours)


@pytest.mark.parametrize(
    "words", ["", "10", "-2h", "soonish", "2 hours ago", "yesterday", "9999-12-31T23:59"]
)
def test_words_that_name_no_near_future_are_refused(words):
    with pytest.raises(OathkeeperError):
        times.read_time(words, NOW)


def test_a_local_time_says_as_much_of_the_date_as_is_needed():
    shown = [times.local(NOW + timedelta(days=days), ZONE, NOW) for days in (0, 1, -7, 365)]

    assert shown == ["10:00", "Thu 10:00", "Wed 4 Mar 10:00", "Thu 11 Mar 2027 10:00"]


def test_a_countdown_shows_seconds_within_the_hour():
    assert list(map(times.countdown, (9, 245, 7440, 259200))) == ["9s", "4m 05s", "2h 04m", "3 days"]
