import pytest

from oathkeeper.model.text import one_line, parse_json, printable, span


def test_nothing_that_a_terminal_obeys_is_printable():
    hostile = "a\x1b[2Jb\x1b]0;title\x07c\x9b1m\rd\u202ee\nf\x1b"
    assert printable(hostile) == "abc 1m d e\nf "


def test_one_line_is_bounded():
    assert one_line(" many\n\nwords in a row ", 12) == "many words…"


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0.2, "0 s"), (89, "89 s"), (300, "5 min"), (9000, "2 h 30 min"), (259200, "3 days")],
)
def test_a_span_reads_as_people_say_it(seconds, words):
    assert span(seconds) == words


@pytest.mark.parametrize(
    ("content", "value"),
    [
        (rb'"cut \ud83d"', "cut ?"),
        (rb'"whole \ud83d\ude42"', "whole 🙂"),
        (b'"bad \xff byte"', "bad \ufffd byte"),
        ('"wide é"'.encode("utf-16"), "wide é"),
        (b'\xef\xbb\xbf"marked"', "marked"),
    ],
)
def test_json_from_other_programs_becomes_text_that_can_be_stored(content, value):
    assert parse_json(content) == value


def test_json_nested_without_end_is_bad_input_and_no_crash():
    with pytest.raises(ValueError, match="nested"):
        parse_json(b"[" * 200_000)
