import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oathkeeper.detect.dedup import same_promise
from oathkeeper.lang.due import find_due, find_duration

WORDS = """
I'll in at by on the of from after before next this last every and or to a half past end early eod today
tomorrow tonight friday sat week weekend month feb may noon midnight morning pm am utc+99 pt tokyo time
0 1 5 12 24 31 60 99 9999999 0.5 1st 5th 30th twenty hundred second 2/30 0/0 13:61 23:59 0000-00-00 2027-13-40
2027-02-03t04:05+99:99 minutes h business days years later , - ( ~ 明天 下午 三 点 半 分钟 后 周 五 下个 月 底
号 零 几 十 提前 工作日 前
"""
phrases = st.lists(st.sampled_from(WORDS.split()), max_size=8)
texts = st.text() | phrases.map(" ".join) | phrases.map("".join)
zones = st.sampled_from([UTC, *map(ZoneInfo, ("America/New_York", "Australia/Lord_Howe", "Asia/Shanghai"))])
moments = st.datetimes(datetime(2000, 1, 1), datetime(2100, 1, 1), timezones=zones)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


@seeded
@given(texts, moments)
def test_any_text_gives_a_later_time_in_the_same_zone_or_none(text, now):
    due = find_due(text, now)
    assert due is None or (due.timestamp() > now.timestamp() and due.tzinfo is now.tzinfo)
    assert (find_duration(text) or 0) >= 0
    assert same_promise(text, text)


@seeded
@given(st.integers(1, 100_000), moments)
def test_a_delay_is_elapsed_time_in_any_zone(seconds, now):
    due = find_due(f"I'll look in {seconds} seconds", now)
    assert due.astimezone(UTC) - now.astimezone(UTC) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    "unit", ["1", "1-", " ", "in 1 h ", "one ", "the friday at 3 ", "十", "明天1点的", "_"]
)
def test_the_cost_is_linear_in_the_text(unit):
    def cost(size):
        text = f"at 3 in 1 hour {unit * (size // len(unit))}"
        start = time.process_time()
        find_due(text, datetime(2027, 1, 1, tzinfo=UTC))
        find_duration(text)
        return time.process_time() - start

    cost(100)
    # Sixteen times the text would cost 256 times as much if the cost were quadratic.
    allowed = 80 * max(cost(1000), 0.001)
    assert any(cost(16_000) < allowed for _ in range(3))


def test_english_text_loads_neither_the_chinese_grammar_nor_openai():
    script = """
import sys, datetime
from oathkeeper.config import parse_settings
from oathkeeper.lang.due import find_due
from oathkeeper.detect.openai_classifier import openai_classifier
assert find_due("in 5 minutes", datetime.datetime.now(datetime.UTC))
assert openai_classifier(parse_settings({"classifierModel": "small"}, "test"))
assert not {"openai", "oathkeeper.lang.zh.due"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
