"""Speech in each language that detection reads, and the words that its exports are laid out with."""

from datetime import UTC, date, datetime
from typing import NamedTuple

import pytest

from oathkeeper.commitments.speech import find_promises
from oathkeeper.commitments.spoken import spoken_rules
from oathkeeper.config import Settings
from oathkeeper.lang.language import languages
from tests.unit.commitments.samples import KOFI, ME, START, said, zoom


class Speech(NamedTuple):
    request: str
    """To send the menu tomorrow."""
    answer: str
    """It takes its task from the request."""
    yes: str
    to_lena: str
    """The keys, on Friday."""
    promises: list[str]
    others: list[str]


SPEECH = {
    "en": Speech(
        "Could you send me the menu tomorrow?",
        "Yes, I'll do that.",
        "Of course.",
        "Lena, I'll bring you the keys on Friday.",
        ["I'll call the baker."],
        ["I'll share my screen."],
    ),
    "es": Speech(
        "¿Puedes enviarme el menú mañana?",
        "Sí, yo me encargo.",
        "Claro.",
        "Lena, te llevo las llaves el viernes.",
        [
            "Voy a llamar al panadero.",
            "Yo compro las flores.",
            "Pago el alquiler mañana.",
            "Hablaré con el dueño.",
            "Si llueve, traeré la lona.",
            "Te mando la factura.",
        ],
        [
            "Voy a compartir mi pantalla.",
            "No te mando nada.",
            "Ayer envié el menú.",
            "El pago llega mañana.",
            "Estaré de vacaciones la próxima semana.",
            "¿Te mando la factura?",
            "Dame un momento.",
            "Ella traerá las sillas.",
        ],
    ),
    "pt": Speech(
        "Você pode me enviar o cardápio amanhã?",
        "Sim, eu cuido disso.",
        "Claro.",
        "Lena, eu te levo as chaves na sexta-feira.",
        [
            "Vou ligar para o padeiro.",
            "Eu compro as flores.",
            "Pago o aluguel amanhã.",
            "Falarei com o dono da loja.",
            "Envio-te uma cópia da fatura.",
        ],
        [
            "Vou compartilhar a minha tela.",
            "Não vou mandar nada.",
            "Ontem eu enviei o cardápio.",
            "O envio chega amanhã.",
            "Vou estar de férias na próxima semana.",
            "Ela vai trazer as cadeiras.",
        ],
    ),
    "fr": Speech(
        "Tu peux m'envoyer le menu demain ?",
        "Oui, je m'en occupe.",
        "Bien sûr.",
        "Lena, je t'apporte les clés vendredi.",
        [
            "Je vais appeler le boulanger.",
            "Je réserve la salle.",
            "Je paie le loyer demain.",
            "Je parlerai au propriétaire.",
            "Je vous envoie la facture.",
        ],
        [
            "Je vais partager mon écran.",
            "Je ne t'envoie rien.",
            "J'ai envoyé le menu hier.",
            "Je m'appelle Ines.",
            "Je serai en vacances la semaine prochaine.",
            "Je t'envoie la facture ?",
            "Elle apportera les chaises.",
        ],
    ),
    "de": Speech(
        "Kannst du mir morgen die Karte schicken?",
        "Ja, das mache ich.",
        "Klar.",
        "Lena, ich bringe dir die Schlüssel am Freitag.",
        [
            "Ich werde den Bäcker anrufen.",
            "Ich besorge die Blumen.",
            "Morgen zahle ich die Miete.",
            "Ich kümmere mich um den Raum.",
            "Ich schick dir die Rechnung.",
        ],
        [
            "Ich werde kurz meinen Bildschirm teilen.",
            "Ich schicke dir nichts.",
            "Ich habe die Karte gestern geschickt.",
            "Ich werde nächste Woche im Urlaub sein.",
            "Soll ich die Rechnung schicken?",
            "Einen Moment bitte.",
            "Sie bringt die Stühle.",
        ],
    ),
    "ru": Speech(
        "Можешь прислать мне меню завтра?",
        "Да, сделаю.",
        "Конечно.",
        "Lena, я принесу тебе ключи в пятницу.",
        ["Я позвоню пекарю.", "Я куплю цветы.", "Завтра оплачу аренду.", "Зал я беру на себя."],
        [
            "Сейчас покажу экран.",
            "Я не куплю цветы.",
            "Я вчера отправила меню.",
            "Тебе принести счёт?",
            "Она принесёт стулья.",
            "Я буду в отпуске.",
        ],
    ),
    "ja": Speech(
        "明日メニューを送ってもらえますか？",
        "はい、やります。",
        "承知しました。",
        "Lenaさん、金曜日に鍵を持っていきます。",
        ["パン屋に電話します。", "会場は私が予約します。", "明日家賃を払います。", "請求書を送るね。"],
        [
            "画面を共有します。",
            "請求書は送りません。",
            "昨日メニューを送りました。",
            "請求書を送りましょうか？",
            "田中さんが予約します。",
            "少々お待ちください。",
            "よろしくお願いします。",
            "それでは始めます。",
        ],
    ),
    "ko": Speech(
        "내일 메뉴를 보내 주시겠어요?",
        "네, 제가 할게요.",
        "네, 알겠습니다.",
        "Lena 님, 금요일에 열쇠를 가져갈게요.",
        ["빵집에 전화하겠습니다.", "꽃은 제가 살게요.", "내일 청구서를 보내드릴게요."],
        [
            "화면을 공유하겠습니다.",
            "청구서는 안 보낼게요.",
            "어제 메뉴를 보냈어요.",
            "청구서를 보낼까요?",
            "회의를 시작하겠습니다.",
            "잠시만 기다려 주세요.",
            "다음에 뵙겠습니다.",
        ],
    ),
    "zh": Speech(
        "你明天能把菜单发给我吗？",
        "好的，交给我吧。",
        "没问题。",
        "Lena，我周五把钥匙带给你。",
        ["我来订场地。", "我会联系房东。", "我明天付房租。"],
        [
            "我来共享一下屏幕。",
            "我不会联系房东。",
            "我昨天把菜单发给你了。",
            "稍等一下。",
            "她明天带椅子来。",
        ],
    ),
}


def found(line):
    return find_promises(line, Settings(), lambda place: START)


def test_every_language_has_its_speech():
    assert SPEECH.keys() == languages().keys()


@pytest.mark.parametrize("code", SPEECH)
def test_every_pattern_of_a_pack_compiles(code):
    rules = spoken_rules(SPEECH[code].request)[0]
    patterns = [*rules.patterns.values(), *(each.pattern for each in [*rules.cues, *rules.signals])]
    assert rules.language.code == code
    assert all(each.regex for each in patterns)


@pytest.mark.parametrize("line", [line for each in SPEECH.values() for line in each.promises])
def test_a_plain_promise_is_found(line):
    assert len(found(line)) == 1


@pytest.mark.parametrize("line", [line for each in SPEECH.values() for line in each.others])
def test_other_talk_is_no_commitment(line):
    assert found(line) == []


@pytest.mark.parametrize("code", SPEECH)
@pytest.mark.parametrize("reply", ["answer", "yes"])
def test_an_answer_takes_its_task_and_its_day_from_the_request(desk, code, reply):
    request, answer = SPEECH[code].request, getattr(SPEECH[code], reply)
    assert desk.take(zoom([(KOFI, request), (ME, answer)])).notes == []
    item = desk.only_item()
    assert (item.description, item.due_at.date()) == (f"{request} — {answer}", date(2026, 5, 13))


@pytest.mark.parametrize("code", SPEECH)
def test_a_promise_has_its_day_and_the_person_whom_it_addresses(desk, code):
    desk.take(zoom([("Lena Vogt", "Hi."), (ME, "Hi."), (KOFI, "Hi."), (ME, SPEECH[code].to_lena)]))
    item = desk.only_item()
    assert (item.attribution.names, item.due_at.date()) == (["Lena Vogt"], date(2026, 5, 15))


TURNS = [(KOFI, "Hello."), (ME, "I'll send the menu in two hours.")]


@pytest.mark.parametrize(
    "shape",
    [
        "{who} 0 minutos 3 segundos\n{text}\n",
        "{who} 0 minutes 3 secondes\n{text}\n",
        "{who} 0 Minuten 3 Sekunden\n{text}\n",
        "{who} 0 минут 3 секунды\n{text}\n",
        "{who} 0 分 3 秒\n{text}\n",
        "{who} 0분 3초\n{text}\n",
        "14:03:04 De {who} a Todos:\n\t{text}\n",
        "14:03:04 De {who} à Tout le monde:\n\t{text}\n",
        "14:03:04 Von {who} an Alle:\n\t{text}\n",
    ],
)
def test_teams_and_zoom_are_read_in_the_language_of_their_menus(shape):
    assert said("".join(shape.format(who=who, text=text) for who, text in TURNS)) == TURNS


def test_a_name_may_hold_another_languages_word_for_to():
    assert said("14:03:04 From Li An Wu to Everyone:\n\tHello.") == [("Li An Wu", "Hello.")]


@pytest.mark.parametrize(
    "heading",
    [
        "Fecha: miércoles, 13 de mayo de 2026 a las 14:03",
        "13 de maio de 2026 às 14:03",
        "Le mercredi 13 mai 2026 à 14h03",
        "Datum: 13. Mai 2026 um 14:03 Uhr",
        "Дата: 13 мая 2026 г. в 14:03",
        "日時：2026年5月13日 14:03",
        "일시: 2026년 5월 13일 오후 2:03",
        "时间：2026年5月13日 下午2:03",
    ],
)
def test_a_heading_gives_the_start_and_is_no_speaker(desk, heading):
    text = f"{heading}\n\n" + "".join(f"{who}: {text}\n" for who, text in TURNS)
    assert (desk.take(text, started_at=None).notes, said(text)) == ([], TURNS)
    assert desk.only_item().due_at == datetime(2026, 5, 13, 16, 3, tzinfo=UTC)
