import pytest

from oathkeeper.detect.prose import prose, sentences


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("One.\n```py\nx = 1\n```\nTwo.", "One. Two."),
        ("One.\n````\n```\nx\n```\n````\nTwo.", "One. Two."),
        ("One.\n~~~\nnever closed", "One."),
        ("One.\r\n> theirs\r\nTwo.", "One. Two."),
        (
            "## Title\n- **bold**, _slanted_ and snake_case\n1. [link](https://example.org)",
            "Title bold, slanted and snake_case link",
        ),
        ("<think>private</think><final>Public.</final>", "Public."),
        ("[[reply_to_current]] It’s ready ✅", "It's ready"),
        ("It's ready 🎉. Enjoy🎉!", "It's ready. Enjoy!"),
        ('She wrote "see you at the gate" and left.', "She wrote “…” and left."),
        ("The agents' logs aren't in the users' folder.", "The agents' logs aren't in the users' folder."),
        ('A 5" screen and a 7" one.', 'A 5" screen and a 7" one.'),
        ('Press "Save" in `app.py`.', 'Press "Save" in app.py.'),
        ("It prints `I'll be back soon`.", "It prints …."),
        ("The log says: disk full. Retrying.", "The log says: “…”. Retrying."),
        ("Here's a draft:\n\nHi Jo,\n\nSee you.\n\nBest,\n\nToo short?", "Here's a draft: Too short?"),
        ("\x1b[31mRed\x1b[0m\u00a0text\u200b.", "Red text."),
    ],
)
def test_prose_is_what_the_agent_says_itself(text, left):
    assert " ".join(prose(text).split()) == left


@pytest.mark.parametrize(
    "parts",
    [
        ["Version 2.3 is out.", "it works!", "Really?"],
        ["Ask Dr. Lam at 3 p.m. on Mar. 4, e.g. by phone.", "Then wait."],
        ["好的。", "马上！", "行吗？"],
    ],
)
def test_sentences_end_only_where_they_do(parts):
    assert sentences(" ".join(parts)) == parts


def test_a_wrapped_line_is_one_sentence():
    text = "The migration is long and touches every table, so I will report when\nit has finished."
    assert sentences(prose(text)) == [text.replace("\n", " ")]
