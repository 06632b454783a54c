import time
from datetime import UTC, datetime

from hypothesis import example, given, settings
from hypothesis import strategies as st

from oathkeeper.config import Settings
from oathkeeper.detect import detect
from oathkeeper.model.text import printable

NOW = datetime(2026, 6, 10, 17, tzinfo=UTC)
PIECES = [
    *(
        "I'll ",
        "will ",
        "let me ",
        "check ",
        "report back ",
        "Waiting on ",
        "once ",
        "you ",
        "it's done",
        "and ",
    ),
    *("in 5 minutes", "tomorrow", "then", "now", "Here's a draft:", "Subject: ", "says: ", "Hi Jo,", "Best,"),
    *(
        "我会",
        "完成后",
        "告诉你",
        "五分钟后",
        "等",
        "说：",
        "，",
        "。",
        "İ",
        "🎉",
        "\ud800",
        "\x1b[2J",
        "\ufff9",
        "\ufffc",
    ),
    *(
        "\n",
        "\n\n",
        "\r",
        " ",
        ". ",
        ", ",
        "?",
        ":",
        "`",
        "```",
        '"',
        "'",
        "“",
        "”",
        "*",
        "_",
        "- ",
        "> ",
        "---",
    ),
    *("[", "](", ")", "<think>", "</think>", "|"),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=40).map("".join)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
PLAIN = Settings()
ANY_SETTINGS = [
    PLAIN,
    Settings(negativeFilter=False, ngramThreshold=-1, phrases={"you": 2, "*": 1, "完": -1}),
    Settings(ngramFilter=False, llmConfirm=True, classifierModel="any"),
]


@seeded
@given(texts, texts, st.sampled_from(ANY_SETTINGS))
def test_any_text_gives_well_formed_promises(text, user_text, chosen):
    found = detect(text, now=NOW, settings=chosen, user_text=user_text)
    assert len(found.promises) <= 5 and len(found.rejected) <= 3
    for promise in found.promises + found.rejected:
        assert 0 < len(promise.text) <= 400 and promise.text == printable(promise.text)
        assert (promise.trigger == "time") == (promise.due_at is not None)
        assert promise.due_at is None or promise.due_at > NOW
        assert 0 <= promise.score <= found.score
        assert promise.model_dump_json()
    if chosen.ngram_filter:
        assert bool(found.promises) <= (found.score > chosen.ngram_threshold)


@settings(seeded, max_examples=50)
@given(texts)
@example("```")
def test_nothing_in_a_block_quote_is_a_promise_or_hides_one(text):
    quoted = "".join(f"> {line}\n" for line in text.replace("<", "").splitlines())
    [promise] = detect(f"{quoted}\nI'll report back in 5 minutes.", now=NOW, settings=PLAIN).promises
    assert promise.text == "I'll report back in 5 minutes."


def cpu_seconds(text):
    start = time.process_time()
    detect(text, now=NOW, settings=PLAIN)
    return time.process_time() - start


@settings(seeded, max_examples=30)
@given(st.lists(st.sampled_from([*PIECES, "{n}"]), min_size=1, max_size=4).map("".join))
def test_cost_grows_in_step_with_length(unit):
    """Sixteen times the text costs a square law 256 times as much, which no busy machine can mimic."""
    short, long = ("".join(unit.format(n=n) for n in range(size // len(unit))) for size in (1000, 16000))
    allowed = 80 * max(cpu_seconds(short), 0.0005)
    assert any(cpu_seconds(long) < allowed for _ in range(3))
