import subprocess
import sys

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
        ("Te aviso en cuanto termine el build.", "es"),
        ("Assim que o build terminar, te aviso.", "pt"),
        ("Je te préviens dès que le build est fini.", "fr"),
        ("Ich melde mich, sobald der Build fertig ist.", "de"),
        ("Напишу, когда сборка закончится.", "ru"),
        ("CIがgreenになったらmergeします。", "ja en"),
        ("빌드가 끝나면 알려드릴게요.", "ko"),
        ("See example.com or os.path, est. 2019", "en"),
        ("Напишу, коли збірка завершиться.", ""),
        ("Ik laat het je weten zodra de build klaar is.", ""),
        ("Ti avviso appena il deploy è finito.", ""),
        ("Dam znać, gdy build się skończy.", ""),
        ("Το CI τρέχει ακόμα.", ""),
        ("12:30 → 100%", ""),
    ],
)
def test_a_text_is_claimed_by_its_languages(text, codes):
    assert [language.code for language in languages_of(text)] == codes.split()


@pytest.mark.parametrize(
    ("text", "codes"),
    [("I'll check it in 10 minutes.", "en"), ("Ich melde mich in zehn Minuten bei dir.", "de")],
)
def test_only_the_rules_of_a_language_that_is_met_are_loaded(text, codes):
    script = f"""
from benchmarks.detection import ours
from oathkeeper.lang.language import languages
assert ours({{"text": {text!r}}})
print(*(code for code, language in languages().items() if "promises" in vars(language)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == codes.split()
