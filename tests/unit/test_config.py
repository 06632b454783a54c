import json
import re
from pathlib import Path

import pytest
from pydantic.alias_generators import to_camel

from oathkeeper import config
from oathkeeper.config import Settings, load_settings, parse_settings
from oathkeeper.model.errors import SettingsError

ROOT = Path(__file__).parents[2]


def test_no_file_and_an_empty_file_give_the_defaults(tmp_path):
    path = tmp_path / "config.json"
    assert load_settings(path) == Settings()
    path.write_text("\n")
    assert load_settings(path) == Settings()


def test_the_example_file_holds_every_setting_at_its_default():
    path = ROOT / "config.example.json"
    assert json.loads(path.read_text()) == Settings().model_dump(mode="json", by_alias=True)
    assert load_settings(path).warnings() == []


def test_the_manual_names_every_setting_and_no_other():
    def keys(section, prefix=""):
        for name, field in section.model_fields.items():
            kinds = getattr(field.annotation, "__args__", [field.annotation])
            inner = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, config.Section)]
            yield from keys(inner[0], f"{to_camel(name)}.") if inner else [prefix + to_camel(name)]

    documented = re.findall(r"^\| `([a-z][\w.]*)` \|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert sorted(documented) == sorted(keys(Settings))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_the_file_is_read_as_editors_save_it(tmp_path, encoding):
    path = tmp_path / "config.json"
    path.write_bytes('{\r\n\t"me": "Zoë"\r\n}\r\n'.encode(encoding))
    assert load_settings(path).me == "Zoë"


def test_a_file_that_is_not_text_is_named(tmp_path):
    path = tmp_path / "config.json"
    path.write_bytes(bytes(range(32)) * 9)
    with pytest.raises(SettingsError, match=r"config\.json is not text"):
        load_settings(path)


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"ngramThreshold": "high"}, '"ngramThreshold" should be a valid number'),
        ({"ngramThreshold": float("nan")}, '"ngramThreshold" should be a finite number'),
        ({"retry": {"retries": True}}, '"retry.retries" should be a valid integer'),
        ({"defaultDelaySeconds": -1}, '"defaultDelaySeconds" should be greater than or equal to 0'),
        ({"recheck": {"maxWakes": 0}}, '"recheck.maxWakes" should be greater than or equal to 1'),
        ({"whenClosed": "wait"}, "\"whenClosed\" should be 'hold' or 'resume'"),
        ({"timezone": "Mars/Olympus"}, '"timezone" should be a time zone name'),
        ({"timezone": "../etc"}, '"timezone" should be a time zone name'),
        ({"webhook": {"url": "localhost:80"}}, '"webhook.url" should be an http:// or https:// URL'),
        ({"webhook": {}}, '"webhook.url" is required'),
        ({"quietHours": {"start": 22, "end": "07:00"}}, '"quietHours.start" should be a valid time'),
        ({"phrases": {"ik kom erop terug": "much"}}, '"phrases.ik kom erop terug" should be a valid number'),
        ({"api": {"port": 8765}}, '"api.token" is required'),
        ({"api": {"token": "hunter2", "omiSecret": "hunter2"}}, '"api" needs an "omiSecret" that is not'),
        ({"store": "mysql://user:hunter2@host"}, '"store" should be a postgresql:// URL'),
    ],
)
def test_a_bad_value_names_the_file_the_key_and_what_is_expected(document, expected):
    with pytest.raises(SettingsError) as caught:
        parse_settings(document, "/home/config.json")
    assert str(caught.value).startswith(f"/home/config.json: {expected}")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(("text", "expected"), [('{\n"a": 1,,\n}', "line 2"), ("[]", "one JSON object")])
def test_a_file_that_is_no_json_object_says_where(tmp_path, text, expected):
    path = tmp_path / "config.json"
    path.write_text(text)
    with pytest.raises(SettingsError, match=expected):
        load_settings(path)


def test_an_unknown_key_is_a_warning_that_names_the_nearest():
    settings = parse_settings({"ngramTreshold": 2, "llm_confirm": True, "retry": {"backof": 1}}, "")
    assert not settings.llm_confirm
    assert dict(settings.unknown_keys()) == {
        "ngramTreshold": "ngramThreshold",
        "llm_confirm": "llmConfirm",
        "retry.backof": "retry.backoffSeconds",
    }


@pytest.mark.parametrize(
    ("secret", "key"), [("whsec_c2VjcmV0IQ==", b"secret!"), ("c2VjcmV0IQ", b"secret!"), ("a b!", b"a b!")]
)
def test_a_webhook_secret_is_base64_or_else_the_key_itself(secret, key):
    assert parse_settings({"webhook": {"url": "http://x", "secret": secret}}, "").webhook.signing_key == key
