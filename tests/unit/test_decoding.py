import sys

import pytest

from oathkeeper.system.decoding import decode

WESTERN = "Kofi: Hello.\nInes: I’ll post the menu to the café on Monday.\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((WESTERN, each) for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252", "mac_roman")),
        ("王芳: 没问题，我周五上午把菜单寄给你。\n", "gbk"),
        ("Kofi: Hello, how are you?\n", "utf-16-le"),
        ("", "utf-8"),
    ],
)
def test_text_is_read_in_the_encoding_that_it_was_saved_in(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_plain_settings_do_not_wait_for_chardet_to_load(monkeypatch):
    monkeypatch.setitem(sys.modules, "chardet", None)
    assert decode(b'{\r\n\t"pollSeconds": 5\r\n}') == '{\r\n\t"pollSeconds": 5\r\n}'


def test_the_first_accent_may_come_late():
    text = "Kofi: Hello.\n" * 30_000 + WESTERN
    assert decode(text.encode()) == text


def test_a_picture_is_not_text():
    with pytest.raises(UnicodeError):
        decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
