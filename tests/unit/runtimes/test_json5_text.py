import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oathkeeper.runtimes.install import json5_text

TEXTS = [
    '{"a": 1}',
    "{a: 1,}",
    "\ufeff{\r\n\t// why\r\n\tplugins: {\r\n\t\tallow: ['x'], // only this\r\n\t},\r\n}\r\n",
    '{\n  "plugins": {\n    "allow": [\n      "x" // the first\n    ]\n  } // done\n}\n',
    '/* top */ {url: "http://a/*b*/", plugins: {allow: [ /* none */ ]}} // end',
    '{\n  "plugins": {"allow": ["x"]},\n  "url": "http://a"\n}',
    "{\n  // nothing yet\n}\n",
    "{plugins: {allow: [ // none yet\n]}}",
]
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.text(st.characters(codec="utf-8")),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/\"'", max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)


def test_it_reads_what_json5_allows():
    text = "{$a: 'it\\'s', b: [+.5, 0x1F, 1e2,], /* c */ \"d\": 'one\\\n two\\u00e9', e: null}"

    assert json5_text.load(text) == {"$a": "it's", "b": [0.5, 31, 100], "d": "one twoé", "e": None}


@pytest.mark.parametrize("text", TEXTS)
def test_an_item_that_is_added_and_dropped_leaves_the_text_as_it_was(text):
    added = json5_text.add_to_list(text, ["plugins", "allow"], "ours")

    assert json5_text.load(added)["plugins"]["allow"][-1] == "ours"
    assert json5_text.add_to_list(added, ["plugins", "allow"], "ours") == added
    assert json5_text.drop_from_list(added, ["plugins", "allow"], "ours") == text


def test_a_comment_stays_beside_its_entry():
    assert json5_text.put("{\n  a: 1 // one\n}", ["b"], 2) == '{\n  a: 1, // one\n  "b": 2\n}'


@pytest.mark.parametrize("text", ["{a: 1, // one\n b: 2, c: 3}", "{b: 2, a: 1, // one\n c: 3}"])
def test_dropping_an_entry_keeps_its_neighbours_and_comments(text):
    dropped = json5_text.drop(text, ["b"])

    assert json5_text.load(dropped) == {"a": 1, "c": 3}
    assert "// one" in dropped


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.dictionaries(st.text("abc", max_size=2), values, max_size=4), st.sampled_from([None, 2]))
def test_plain_json_stays_plain_json(document, indent):
    text = json.dumps(document, indent=indent, ensure_ascii=False)
    changed = json5_text.put(text, ["ours", "on"], True)

    assert json.loads(changed) == json5_text.load(changed) == document | {"ours": {"on": True}}
    assert json5_text.drop(changed, ["ours", "on"]) == text


@pytest.mark.parametrize(
    "text", ["{", "{a 1}", "{a: 1 b: 2}", "{a: 'x}", "{} {}", "{/* a}", "{a: yes}", "{,}"]
)
def test_broken_text_is_refused_with_its_place(text):
    with pytest.raises(ValueError, match=r"line 1, column \d+"):
        json5_text.load(text)


def test_a_value_of_another_kind_is_not_overwritten():
    with pytest.raises(ValueError, match='"plugin" is not a list'):
        json5_text.add_to_list('{"plugin": "theirs"}', ["plugin"], "ours")
