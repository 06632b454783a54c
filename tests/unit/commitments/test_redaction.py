import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oathkeeper.commitments.redaction import redact_contact_details as redact

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def check(marked, placeholder):
    """What is between the angle brackets must go, and everything else must stay."""
    assert redact(re.sub("[<>]", "", marked)) == re.sub("<.*?>", placeholder, marked)


@pytest.mark.parametrize(
    "marked",
    [
        "It is <+44 7700 900123>.",
        "<+12025550143>",
        "Use <+1 (202) 555-0143> instead",
        "<+33 6 39 98 12 34>",
        "<+33.6.39.98.12.34>",
        "<(+49) 30 901820>",
        "order <+91 70000 12345>",
        "Call <5550143>",
        "text me on <6123 4567> tonight",
        "Her number is <61234567>.",
        "mobile: <7700900123>",
        "my cell is <202 555 0143>",
        "WhatsApp <7000012345>",
        "tel. <030 901820>",
        "reach me on <030.9018200>",
        "Phone him at <202.555.0143>, or at <5550144>",
        "about the invoice, call <5550143>",
        "call <4000 1234 5678>",
        "<555-0143>",
        "<555‑0143>",
        "<(202) 555-0143>",
        "<1-202-555-0143>",
        "<70000 12345>",
        "<020 7946 0123>",
        "<06.39.98.12.34>",
        "try <555-0143> <555-0144>",
        "<202-555-0143> 3 times",
        "ticket <202-555-0143>",
        "at 10:30 call <555-0143> ext 12",
    ],
)
def test_phone_numbers_go(marked):
    check(marked, "[phone]")


@pytest.mark.parametrize(
    "marked",
    [
        "order <4471902>",
        "The order number is <44719023>.",
        "invoice #<2026-00417>",
        "invoice no. <4471902>",
        "PNR <4471902358>",
        "ticket INC-<4471902>",
        "account <44 719 023>",
        "booking <447190235>",
        "call them about order <4471902>",
        "<2025550143>",
        "part X<447190235>",
        "<900-12-3456>",
        "<4000 1234 5678>",
        "<4000-1234-5678-9010>",
        "<3400 123456 78901>",
    ],
)
def test_references_and_long_numbers_go(marked):
    check(marked, "[number]")


@pytest.mark.parametrize(
    "marked",
    [
        "Write to <k.mensah+work@mail.example.org>.",
        "<o'neil@example.ie>, <inés@example.es>",
        "我明天发到<kofi@example.cn>给你",
        "It's <kofi at gmail dot com>",
        "<kofi dot mensah at outlook dot com> is the one",
        "<kofi at gmail.com>. Thanks",
        "email <kofi at harbourworks dot co dot uk> today",
        "You can reach me on <ines at harbourworks dot io>",
        "send it to <sales at harbourworks dot com>",
        "contact <kofi (at) harbourworks.com>",
        "<kofi at harbourworks dot com> is my email",
    ],
)
def test_email_addresses_go(marked):
    check(marked, "[email]")


@pytest.mark.parametrize(
    "text",
    [
        "We shipped 2400000 units",
        "Revenue was 31000000",
        "It came to 44719023",
        "the number of visitors was 2400000",
        "in order to reach 2400000",
        "email them the file at example.org/menu",
        "We had a call. Sales were 2400000",
        "2022 2023 2024",
        "call about 2021-2025",
        "between 800-1600",
        "10000-20000",
        "900-1000 samples, or 512 1024 samples, or 750-0500 kg",
        "extension 4417",
        "call five five five zero one four three",
        "call on 2026-05-12",
        "call on 12/05/2026 or 12.05.2026",
        "call at 2026-05-12T09:30:00",
        "call 10:30-11:45",
        "call 12 May 2026 10:30",
        "invoice for $2400000",
        "invoice for 2,400,000.50",
        "order of 240000000 euros",
        "account for 12.3456789%",
        "text about version 10.15.7123",
        "call about 3.14159265",
        "call 192.168.100.254",
        "have a look at that dot com",
        "email them and look at that dot com",
        "she works at harbourworks dot com",
        "email me, then meet at noon.Then go",
        "ask @kofi at 5",
    ],
)
def test_everything_else_stays(text):
    assert redact(text) == text


def dotted(letters):
    return st.lists(st.text(letters, min_size=1, max_size=8), min_size=1, max_size=3).map(".".join)


TOP_LEVEL = st.sampled_from(["com", "IO", "co.uk", "photography"])
WORDS = st.lists(
    st.sampled_from(
        ["we", "send", "it", "call", "order", "the", "plan", ",", ".", "12", "then", "é", "电话"]
    ),
    max_size=8,
).map(" ".join)


def digits(least, most):
    return st.text("0123456789", min_size=least, max_size=most)


@seeded
@given(WORDS, st.builds("{}@{}.{}".format, dotted("aZ09_+-"), dotted("aZ09"), TOP_LEVEL), WORDS)
def test_no_written_address_survives(before, address, after):
    assert "@" not in redact(f"{before} {address} {after}")


@seeded
@given(WORDS, st.lists(digits(3, 4), min_size=3, max_size=4), st.sampled_from(["", " ", "-", "."]), WORDS)
def test_no_international_number_survives(before, groups, gap, after):
    assert not re.search(r"\d{3}", redact(f"{before} +{gap.join(groups)} {after}"))


@seeded
@given(WORDS, digits(9, 30), WORDS)
def test_no_long_run_of_digits_survives(before, run, after):
    assert not re.search(r"\d{3}", redact(f"{before} {run} {after}"))


@seeded
@given(WORDS, st.datetimes().filter(lambda time: 1900 < time.year < 2100) | st.ip_addresses(v=4))
def test_times_and_ip_addresses_stay_after_any_cue(before, value):
    assert redact(f"{before} on {value}") == f"{before} on {value}"


@seeded
@given(st.text(st.sampled_from([*"0123456789 -.+()@:,ab"]), max_size=60) | st.text(max_size=60))
def test_redaction_only_replaces_and_never_adds_or_reorders(text):
    kept = re.split(r"\[(?:email|phone|number)\]", redact(text))
    assert re.fullmatch(".+".join(map(re.escape, kept)), text, re.S)
