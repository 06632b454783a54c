"""The grammars that are made from a due.toml. It is Wednesday 11 March, at 10:00."""

from datetime import UTC, datetime

import pytest

from oathkeeper.lang.due import find_due
from oathkeeper.lang.language import languages

NOW = datetime(2026, 3, 11, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("code", "phrase", "due"),
    [
        ("de", "morgen um 6:45 Uhr", "12 06:45"),
        ("de", "heute Abend um 7:30", "11 19:30"),
        ("de", "um halb vier", "11 15:30"),
        ("fr", "demain à 6h", "12 06:00"),
        ("fr", "ce soir à 8h", "11 20:00"),
        ("fr", "dans 6h", "11 16:00"),
        ("fr", "d'ici vendredi", "13 17:00"),
        ("pt", "às 5h da tarde", "11 17:00"),
        ("pt", "às 7h da noite", "11 19:00"),
        ("ru", "в 7:30 вечера", "11 19:30"),
        ("ru", "в 2 часа ночи", "12 02:00"),
        ("es", "mañana a las 6", "12 18:00"),
        ("es", "te despierto mañana a las 6", "12 06:00"),
        ("es", "te despierto de la siesta a las 5", "11 17:00"),
        ("ja", "明日の6時に起こします", "12 06:00"),
        ("ja", "夕方の5時に起こします", "11 17:00"),
        ("ko", "내일 6시에 깨워줄게", "12 06:00"),
        ("ko", "오후 5시에 깨워줄게", "11 17:00"),
    ],
)
def test_a_clock_time_falls_in_the_half_of_the_day_that_is_meant(code, phrase, due):
    assert f"{find_due(phrase, NOW, languages()[code]):%d %H:%M}" == due
