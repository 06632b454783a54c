import json

import pytest

from oathkeeper.config import Settings, load_settings


def saved(home):
    return json.loads(home.config_file.read_text())


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["ngramThreshold", "-1.5"], {"ngramThreshold": -1.5}),
        (["Negative_Filter", "Off"], {"negativeFilter": False}),
        (["retry.backoff-seconds", "2"], {"retry": {"backoffSeconds": 2}}),
        (["me", "007"], {"me": "007"}),
        (["me", "no"], {"me": "no"}),
        (["me", "Núñez, Ana"], {"me": "Núñez, Ana"}),
        (["api.token", "12345"], {"api": {"token": "12345"}}),
        (["schedulingTools", "later, remind"], {"schedulingTools": ["later", "remind"]}),
        (["schedulingTools", '["a,b"]'], {"schedulingTools": ["a,b"]}),
        (["notices.urls", "mailto://h?to=a,b"], {"notices": {"urls": ["mailto://h?to=a,b"]}}),
        (["phrases.Stand by, v1.2", "3"], {"phrases": {"Stand by, v1.2": 3}}),
        (
            ["quietHours.start", "22:00", "quietHours.end", "07:00"],
            {"quietHours": {"start": "22:00", "end": "07:00"}},
        ),
        (["recheck", '{"maxWakes": 2}'], {"recheck": {"maxWakes": 2}}),
    ],
)
def test_set_reads_a_value_as_its_settings_type(home, oathkeeper, words, expected):
    oathkeeper("config", "set", *words)

    assert saved(home) == expected


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["ngramTreshold", "2"], '"ngramThreshold"'),
        (["ngramThreshold", "NaN"], "finite"),
        (["retry.retries", "true"], "integer"),
        (["timezone", "Mars"], "Europe/Vienna"),
        (["quietHours.start", "22:00"], '"quietHours.end" is required'),
        (["llmConfirm", "on"], "classifierModel"),
        (["schedulingTools", "[a"], "array"),
        (["recheck", '{"maxWaks": 2}'], '"recheck.maxWakes"'),
        (["me"], "one value"),
    ],
)
def test_a_bad_change_is_refused_with_advice_and_the_file_is_untouched(home, oathkeeper, words, advice):
    home.config_file.write_text('{"me":  "Ana"}')

    assert advice in oathkeeper.error("config", "set", *words)
    assert home.config_file.read_text() == '{"me":  "Ana"}'


def test_saving_keeps_unknown_keys_and_a_symlink(home, oathkeeper, tmp_path):
    real = tmp_path / "dotfile.json"
    real.write_text('{"later": [1], "retry": {"mine": 1}}', encoding="utf-16")
    home.config_file.symlink_to(real)

    oathkeeper("config", "set", "retry.retries", "2")

    assert home.config_file.is_symlink()
    assert saved(home) == {"later": [1], "retry": {"mine": 1, "retries": 2}}


def test_a_file_with_several_bad_values_is_mended_one_at_a_time(home, oathkeeper):
    home.config_file.write_text(
        '{"ngramFilter": 1, "retry": 5, "timezone": "Mars", "llmDedup": true, "oops": 1}'
    )

    assert '"timezone"' in oathkeeper("config", "set", "ngramFilter", "on").stderr
    assert "integer" in oathkeeper.error("config", "set", "retry.retries", "x")
    oathkeeper("config", "set", "retry.retries", "1")
    assert "language model" in oathkeeper("config", "unset", "timezone").stderr
    oathkeeper("config", "unset", "oops")
    assert not oathkeeper("config", "unset", "llmDedup").stderr

    assert saved(home) == {"ngramFilter": True, "retry": {"retries": 1}}


def test_a_file_that_is_not_json_is_never_overwritten(home, oathkeeper):
    home.config_file.write_text('{"me": "Ana",}')

    assert "line 1" in oathkeeper.error("config", "set", "me", "Bo")
    assert home.config_file.read_text() == '{"me": "Ana",}'


def test_get_and_show_give_the_values_in_force(oathkeeper):
    oathkeeper("config", "set", "retry.retries", "2")

    assert oathkeeper("config", "get", "whenClosed").stdout == "hold\n"
    assert oathkeeper.json("config", "get", "retry") == {
        "retries": 2,
        "backoffSeconds": 15,
        "timeoutSeconds": 45,
    }
    assert oathkeeper.json("config", "get", "webhook.url") is None
    assert len(oathkeeper.json("config")) == len(Settings.model_fields)


def test_no_output_holds_a_secret(home, oathkeeper):
    secrets = {
        "webhook": {"url": "https://me:hush@x@hooks.test/a?key=hush", "secret": "hush", "secrett": "hush"},
        "classifierBaseUrl": "https://hush@models.test/v1",
        "notices": {"urls": ["ntfy://hush"]},
        "store": "postgresql://me:hush@db.test/oaths",
        "api": {"token": "hush", "omiSecret": "hush-too"},
        "apiKey": "hush",
    }
    home.config_file.write_text(json.dumps(secrets))
    commands = [[], ["--json"], ["show"], ["get", "webhook"], ["get", "store"], ["set", "api.token", "hush2"]]

    output = "".join(oathkeeper("config", *command).output for command in commands)

    assert "hush" not in output + oathkeeper.error("config", "set", "store", "mysql://me:hush@db.test")
    assert "@hooks.test/a" in output


def test_a_secret_can_come_on_standard_input(home, oathkeeper):
    oathkeeper("config", "set", "api.token", "-", input="from-a-pipe\n")

    assert load_settings(home.config_file).api.token.get_secret_value() == "from-a-pipe"
