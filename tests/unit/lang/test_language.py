import pytest

from oathkeeper.lang.language import languages_of


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("I'll tell you when it is done.", "en"),
        ("LGTM", "en"),
        ("Refactored parser module, added unit tests", "en"),
        ("git push --force-with-lease origin fix/il-parser", "en"),
        ("Zoë and Łukasz Żak are at the café, so I will wait.", "en"),
        ("构建完成后通知你。", "zh"),
        ("CI 跑完告诉你。", "zh en"),
        ("Ik laat het je weten zodra de build klaar is.", ""),
        ("Ti avviso appena il deploy è finito.", ""),
        ("Dam znać, gdy build się skończy.", ""),
        ("Το CI τρέχει ακόμα.", ""),
        ("12:30 → 100%", ""),
    ],
)
def test_a_text_is_claimed_by_its_languages(text, codes):
    assert [language.code for language in languages_of(text)] == codes.split()
