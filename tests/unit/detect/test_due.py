from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from oathkeeper.lang.due import find_due, find_duration

VIENNA = ZoneInfo("Europe/Vienna")
NOW = datetime(2027, 6, 8, 10, 20, tzinfo=VIENNA)  # A Tuesday.


def rows(table):
    return [tuple(map(str.strip, line.split("|"))) for line in table.strip().splitlines()]


def local(text):
    return datetime.fromisoformat(f"2027-{text}").replace(tzinfo=VIENNA)


DELAYS = """
in 2 seconds | 2
in 0.25 seconds | 0.25
in 500ms | 0.5
in 45s | 45
in a minute | 60
in a minute or two | 120
in another minute | 60
in another 7 minutes | 420
in roughly 8 mins or so | 480
in approx. 6 min | 360
in ~3-4min | 240
in 3 – 4 minutes | 240
in four or five minutes | 300
in forty five minutes | 2700
in a hundred and twenty seconds | 120
in 1,200 seconds | 1200
in a couple more minutes | 120
in several minutes | 180
in a quarter of an hour | 900
in three quarters of an hour | 2700
in a half hour | 1800
in the next half hour | 1800
in half a minute | 30
in two and a half hours | 9000
in 1½ hours | 5400
in 2h15 | 8100
in 2 hours and 10 minutes | 7800
in 1 hr, 5 mins | 3900
in 30 minutes to an hour | 3600
in 30s-1m | 60
in between 5 and 8 minutes | 480
in under an hour | 3600
in just over 2 hours | 7200
in <5 min | 300
in _12 minutes_ | 720
in `15m` | 900
in 10ish minutes | 600
in 10 minutes' time | 600
in 20 minutes of course | 1200
within the next hour | 3600
within the next few hours | 10800
within 24 hours | 86400
within 24-48 hrs | 172800
after 90 seconds | 90
after a 5-minute wait | 300
forty minutes from now | 2400
every 3 minutes | 180
every other minute | 120
every hour | 3600
hourly | 3600
within the half hour | 1800
at 5-minute intervals | 300
(ETA: ~7 min) | 420
— ETA 7m | 420
in 10 minutes before the call starts | 600
in 10 minutes after the cache warms up | 600
"""


@pytest.mark.parametrize(("phrase", "seconds"), rows(DELAYS))
def test_a_delay_counts_from_now(phrase, seconds):
    assert find_due(f"I’ll look at the queue {phrase}.", NOW) == NOW + timedelta(seconds=float(seconds))


TIMES = """
at 4 p.m. | 06-08 16:00
at 4.45pm | 06-08 16:45
at 430pm | 06-08 16:30
at 9am | 06-09 09:00
at 9 | 06-08 21:00
at 11 | 06-08 11:00
at 4:10 | 06-08 16:10
at 04:10 | 06-09 04:10
at 18:05:30 | 06-08 18:05:30
at ~16:30 | 06-08 16:30
@ 5pm | 06-08 17:00
around 2ish | 06-08 14:00
at six o'clock | 06-08 18:00
at four fifteen | 06-08 16:15
at half past two | 06-08 14:30
at quarter to five | 06-08 16:45
at ten past 3 | 06-08 15:10
between 2 and 3pm | 06-08 15:00
by 12am | 06-09 00:00
before midnight | 06-09 00:00
at midday tomorrow | 06-09 12:00
at the top of the hour | 06-08 11:00
at 9am ET | 06-08 15:00
at 9am PST | 06-08 18:00
at 9am (Pacific Time) | 06-08 18:00
at 9:00 UTC | 06-08 11:00
at 13:00Z | 06-08 15:00
at 20:00 UTC+5:30 | 06-08 16:30
at 8pm Tokyo time | 06-08 13:00
at 9am New York time | 06-08 15:00
at 9am America/Chicago | 06-08 16:00
at 5pm your time | 06-08 17:00
tomorrow at 9am CET | 06-09 09:00
at 2027-06-10T07:30:00-04:00 | 06-10 13:30
on 2027-06-10 at 14:00 | 06-10 14:00
today | 06-08 17:00
this morning | 06-08 11:20
this evening at 7:30 | 06-08 19:30
tonight at 1 | 06-09 01:00
late tonight | 06-08 23:00
in the morning | 06-09 09:00
first thing in the morning | 06-09 08:00
first thing tomorrow | 06-09 08:00
after lunch | 06-08 13:00
tomorrow | 06-09 09:00
by tomorrow | 06-09 17:00
by this time tomorrow | 06-09 10:20
same time next week | 06-15 10:20
tomorrow at 8 | 06-09 08:00
tomorrow at 2 | 06-09 14:00
tomorrow night | 06-09 21:00
late tomorrow afternoon | 06-09 16:00
tomorrow (Wednesday) at 3 | 06-09 15:00
tomorrow, June 9, at 3pm | 06-09 15:00
the day after tomorrow | 06-10 09:00
before the end of the day | 06-08 17:00
by the end of tomorrow | 06-09 17:00
by EOD Friday | 06-11 17:00
by Friday EOD | 06-11 17:00
by close of business | 06-08 17:00
before the day is out | 06-08 17:00
on Thursday | 06-10 09:00
Thursday or Friday | 06-10 09:00
on Tuesday | 06-15 09:00
on Tuesday at 4 | 06-08 16:00
on Sat | 06-12 09:00
this Monday | 06-14 09:00
next Thursday | 06-17 09:00
Thursday next week at 10 | 06-17 10:00
the Thursday after next | 06-24 09:00
a week from Friday | 06-18 09:00
every Monday at 8 | 06-14 08:00
every morning at 7 | 06-09 07:00
every day at 6pm | 06-08 18:00
daily at 9am | 06-09 09:00
in 3 days | 06-11 10:20
in 3 days at 8am | 06-11 08:00
in a fortnight | 06-22 10:20
in 2 months | 08-08 10:20
within 3-5 business days | 06-15 10:20
within one business day | 06-09 10:20
on the next working day | 06-09 10:20
this week | 06-11 17:00
by EOW | 06-11 17:00
later this week | 06-11 17:00
midweek | 06-09 12:00
next week | 06-14 09:00
by the end of next week | 06-18 17:00
over the weekend | 06-12 09:00
after the weekend | 06-14 09:00
a week on Friday | 06-18 09:00
at 17h30 | 06-08 17:30
at seven oh five | 06-08 19:05
in the a.m. | 06-09 09:00
before the weekend | 06-11 17:00
next month | 07-01 09:00
by month-end | 06-30 17:00
by the end of the quarter | 06-30 17:00
in mid-July | 07-15 12:00
by the end of August | 08-31 17:00
on the 21st | 06-21 09:00
on the 2nd | 07-02 09:00
on the first of next month | 07-01 09:00
on July 4th at noon | 07-04 12:00
on 4 July | 07-04 09:00
on Friday, June 25 | 06-25 09:00
on 6/25 | 06-25 09:00
on 25/6 | 06-25 09:00
on the last Friday of July | 07-30 09:00
on the first Monday evening of next month | 07-05 18:00
15 minutes before your 3pm call | 06-08 14:45
the day before June 20 | 06-19 09:00
"""


@pytest.mark.parametrize(("phrase", "expected"), rows(TIMES))
def test_a_time_is_put_on_the_calendar(phrase, expected):
    due = find_due(f"I'll remind you {phrase}.", NOW)
    assert due == local(expected)
    assert due.tzinfo is VIENNA


CLAUSES = """
Give me ten minutes and you'll have it | 06-08 10:30
Two minutes, then I'll know | 06-08 10:22
I'll wait 5 minutes and retry | 06-08 10:25
I'll watch the error rate for 15 minutes and report | 06-08 10:35
Checking again in 5 | 06-08 10:25
I'll ping you in 20 | 06-08 10:40
I'll wake you at 6 tomorrow | 06-09 06:00
Reminder set for 6pm | 06-08 18:00
I've set a 25-minute timer and will ping you | 06-08 10:45
Tomorrow I'll ring you at 4 | 06-09 16:00
At 3pm I'll send the figures | 06-08 15:00
Your flight is at 6pm, so I'll nudge you at 2:30 | 06-08 14:30
I'll remind you at 8 tomorrow about Friday's exam | 06-09 08:00
I'll remind you about the 5pm call at 4:45 | 06-08 16:45
I'll go through the logs from Monday on Thursday | 06-10 09:00
I'll have it finished on Thursday | 06-10 09:00
I'll get that fixed today | 06-08 17:00
I'll see whether it passed in ten minutes | 06-08 10:30
I'll check that tomorrow | 06-09 09:00
I'll send that Friday | 06-11 09:00
I'll call her tomorrow | 06-09 09:00
I'll look at the failed run in 5 minutes | 06-08 10:25
I'll check in 5 minutes and again at 4pm | 06-08 10:25
Updated numbers coming by 3pm | 06-08 15:00
Kicked off the export, back in 5 min | 06-08 10:25
Next update at 11:15 | 06-08 11:15
I'll update you at 5 | 06-08 17:00
I'll take another look at 4 | 06-08 16:00
I'll hold off until Thursday | 06-10 09:00
I'll have it by tomorrow's standup | 06-09 17:00
2 hours | 06-08 12:20
45m | 06-08 11:05
16:30 | 06-08 16:30
friday | 06-11 09:00
"""


@pytest.mark.parametrize(("clause", "expected"), rows(CLAUSES))
def test_the_time_that_belongs_to_the_promise_is_chosen(clause, expected):
    assert find_due(clause, NOW) == local(expected)


NO_DEADLINE = """
I'll be back shortly
I'll be with you in a sec
I'll split that out in a second PR
I'll handle it in one go
I'll take a look at one
I'll cap the retries at 5
I'll raise the limit by 2
I'll check the value at 3 places
I'll send it on the first try
The first thing I'll do is read it
I'll get to the third
I'll look for it in 5m rows
I'll group the events in 10 minute buckets
I'll rerun it with a 30s timeout
I'll cache the answer for 10 minutes
I'll make the link expire in 24 hours
I'll make it time out after 30 seconds
I'll set the cron to run every 5 minutes
I'll change the schedule to every hour
I'll fix the job that runs at 3am
I'll find out why it crashes after 10 minutes
I'll find out why the backup failed at 02:00
I'll look into what happened this morning
I'll read what you sent on Monday
I'll go through the errors in the last 2 hours
I'll check the logs from this morning
I'll compare it with last Friday
I'll look at yesterday's 5pm run
I'll prepare tomorrow's agenda
I'll fix the Friday report
I'll cancel your 3pm meeting
I'll move the meeting to 4pm
I'll move the review to next Thursday
I'll book a table for Friday at 7pm
I'll look up the forecast for tomorrow
I'll ask about next week
I'll check whether you're free on Friday
I'll tell Ana that the shop opens at 9am
I'll ping you 5 minutes after the deploy ends
I'll open logs/2027-06-20/run.txt
I'll pin the API version 2027-07-01
I'll look at parser.py:12:30
I'll use a 16:10 ratio
I'll report on 3/4 of them
I'll see if 2 may fail
I'll ask April
I'll read the piece written by June
I'll add the day of the week
I'll parse the next day field
I'll fix the hourly job
I'll fix the end of month totals
I'll fix the day-after-tomorrow bug
I'll make sure the page loads in under 2 seconds
I'll schedule the backup to run nightly at 2am
I'll look into the outage at 9:15
I'll convert 3pm to UTC
I'll draw it in 3D
Good evening, I'll see to it
Have a nice weekend
The suite passed in 42 seconds
42 passed in 3.1s
It finished at 11:45
I sent it this afternoon
The build takes 12 minutes
I'll do it on February 30
I'll do it at 25:00
I'll do it today at 9am
I'll look at the spike on June 1
I'll do it in 9999999 years
"""


@pytest.mark.parametrize("clause", NO_DEADLINE.strip().splitlines())
def test_a_number_or_a_time_that_is_only_mentioned_is_no_deadline(clause):
    assert find_due(clause, NOW) is None


@pytest.mark.parametrize(
    ("now", "phrase", "expected"),
    [
        ("06-08 18:30", "by end of day", "06-08 23:59:59"),
        ("06-08 18:30", "later today", "06-08 19:30"),
        ("06-08 23:30", "tonight", "06-08 23:59:59"),
        ("06-08 16:00", "at 3", "06-09 15:00"),
        ("06-08 22:00", "at 9", "06-09 09:00"),
        ("06-08 01:10", "at 1:30", "06-08 01:30"),
        ("06-11 10:00", "by Friday", "06-11 17:00"),
        ("06-12 10:00", "this week", "06-13 17:00"),
        ("06-12 10:00", "by the end of the week", "06-13 17:00"),
        ("06-11 10:00", "in 1 business day", "06-14 10:00"),
        ("01-31 10:00", "in a month", "02-28 10:00"),
        ("01-31 10:00", "on the 30th", "03-30 09:00"),
    ],
)
def test_the_meaning_follows_the_time_of_speaking(now, phrase, expected):
    assert find_due(f"I'll ping you {phrase}", local(now)) == local(expected)


@pytest.mark.parametrize(
    ("now", "phrase", "expected"),
    [
        ("2027-03-28T00:30Z", "in 2 hours", "2027-03-28T04:30:00+02:00"),
        ("2027-03-27T09:00Z", "in 1 day", "2027-03-28T10:00:00+02:00"),
        ("2027-03-27T09:00Z", "in 24 hours", "2027-03-28T11:00:00+02:00"),
        ("2027-03-27T09:00Z", "tomorrow at 2:30am", "2027-03-28T03:30:00+02:00"),
        ("2027-10-31T00:50Z", "in 20 minutes", "2027-10-31T02:10:00+01:00"),
        ("2027-10-31T01:10Z", "in 5 minutes", "2027-10-31T02:15:00+01:00"),
        ("2027-10-31T01:10Z", "at 02:30", "2027-10-31T02:30:00+01:00"),
        ("2027-03-20T09:00Z", "at 9am ET", "2027-03-20T14:00:00+01:00"),
    ],
)
def test_daylight_saving_moves_clock_times_and_not_delays(now, phrase, expected):
    spoken = datetime.fromisoformat(now).astimezone(VIENNA)
    assert find_due(f"I'll ping you {phrase}", spoken).isoformat() == expected


def test_an_abbreviation_of_the_users_own_zone_means_that_zone():
    now = NOW.astimezone(ZoneInfo("Asia/Shanghai"))
    assert find_due("I'll ping you at 8pm CST", now) == datetime(2027, 6, 8, 12, tzinfo=UTC)


DURATIONS = """
The suite takes about 12 minutes. | 720
It usually takes 10–15 min. | 900
ETA ~5 min | 300
This should finish in half an hour. | 1800
Roughly 40 minutes left. | 2400
The image is building (~8 min). | 480
CI is running (usually 6-7 minutes). | 420
It's a 20-minute job. | 1200
The first run took 3 hours; this one will take 20 minutes. | 1200
The export was restarted and needs another 90 seconds. | 90
"""


@pytest.mark.parametrize(("text", "seconds"), rows(DURATIONS))
def test_a_jobs_duration_is_read(text, seconds):
    assert find_duration(text) == float(seconds)


@pytest.mark.parametrize(
    "text",
    [
        "The build took 12 minutes.",
        "It has been running for 20 minutes.",
        "I set the timeout to 30 seconds.",
        "18 tests passed (4.2s).",
        "It started 5 minutes ago.",
        "The import needs 5m rows.",
        "I'll check again in 10 minutes.",
    ],
)
def test_other_lengths_of_time_are_not_a_jobs_duration(text):
    assert find_duration(text) is None
