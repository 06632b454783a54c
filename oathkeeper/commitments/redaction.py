"""Takes email addresses, phone numbers and reference numbers out of text, where it recognises them."""

import re

from oathkeeper.commitments.vocabulary import any_of

_EMAIL = re.compile(r"(?<![\w.%+'-])[\w.%+'-]+@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}")
# Chinese and Japanese put no space around an address, and the pattern above would take the whole sentence.
_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff]"
_UNSPACED_EMAIL = re.compile(
    rf"(?:(?<={_UNSPACED})|(?<![\w.%+'-]))(?a:[\w.%+'-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{{2,}})"
    rf"(?={_UNSPACED}|(?![\w-]|\.\w))"
)
_AT = any_of("at_sign")
_DOT = rf"\s+{any_of('dot')}\s+"
_SPOKEN_EMAIL = re.compile(
    rf"(?<![\w.+-])(?P<local>[\w+-]{{1,64}}(?:(?:{_DOT}|\.|\s+{any_of('joiner')}\s+)[\w+-]{{1,64}}){{0,4}})"
    rf"(?:\s+{_AT}\s+|\s*[(\[]{_AT}[)\]]\s*|\s*@\s*)(?P<host>[\w-]{{1,64}})"
    rf"(?:(?:(?:{_DOT}|\.)[\w-]{{1,64}}){{0,3}}(?:{_DOT}|\.(?-i:(?=[a-z])))[a-z]{{2,12}})\b(?!/)",
    re.I,
)
_PROVIDERS = re.compile(any_of("mail_provider"), re.I)
_CONTACT_CUE = re.compile(rf"(?<!\[)\b{any_of('mail_cue')}\b", re.I)
_NOT_A_MAILBOX = re.compile(any_of("not_a_mailbox"), re.I)

_DASH = "\\-\u2010-\u2015"
_YEAR = r"(?:19|20)\d\d"
_DAY = r"(?:[0-2]?\d|3[01])"
_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_CURRENCY = any_of("currency")
_AMOUNT = rf"\d+(?:[,.]\d+| \d{{3}}\b){{0,6}}(?:[{_DASH}]\d+(?:[,.]\d+){{0,6}})?"
_HARMLESS = re.compile(
    rf"(?:[$€£₹¥]|\b{_CURRENCY}) ?{_AMOUNT}"
    rf"|\b(?:v|{any_of('version')} )\d+(?:\.\d+)+"
    rf"|(?<![\d+])(?<!\d[{_DASH}.])(?:"
    rf"{_AMOUNT} ?(?:[%€£₹¥]|(?:{any_of('percent')}|{_CURRENCY})\b)"
    rf"|{_YEAR}[{_DASH}/.]{_DAY}[{_DASH}/.]{_DAY}"
    rf"|{_DAY}[{_DASH}/.]{_DAY}[{_DASH}/.](?:{_YEAR}|\d\d)"
    rf"|{_DAY}:\d\d(?::\d\d(?:\.\d+)?)?(?:[{_DASH}]{_DAY}:\d\d)?"
    rf"|{_DAY}\.[0-5]\d[{_DASH}]{_DAY}\.[0-5]\d"
    rf"|{_OCTET}(?:\.{_OCTET}){{3}}"
    rf"|\d{{1,3}}(?:,\d{{2,3}}){{1,6}}(?:\.\d+)?"
    # Decimals and versions, but not 415.555.0100 or 01.23.45.67.89.
    rf"|(?!(?:1\.)?(?:\d{{3}}\.){{1,2}}\d{{4}}\b|0\d+\.\d\d(?:\.|\d{{3}}))"
    rf"(?<!\+\d )(?<!\+\d\d )\d+(?:\.\d+){{1,3}}"
    rf")(?![{_DASH}.]?\d)",
    re.I,
)
_RUN = re.compile(rf"(?:\+ ?)?(?:\(\+?\d+\) ?)?\d(?:(?:[ .{_DASH}]| ?\(\d+\)[ {_DASH}]?)?\d)*")
_YEARS = re.compile(rf"(?:{_DAY} )?{_YEAR}(?:[ {_DASH}](?:{_YEAR}|\d\d\b))+")
_GAP = rf"[ .{_DASH}]"
_SHAPE = re.compile(
    rf"(?<!\d)(?<!\d[.{_DASH}])(?:"
    rf"(?P<number>\d{{4}}(?:{_GAP}\d{{4}}){{2,3}}|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{5}}|\d{{3}}{_GAP}\d\d{_GAP}\d{{4}})"
    rf"|(?P<phone>(?:1{_GAP}?)?(?:\(\d{{3}}\){_GAP}?|\d{{3}}{_GAP})\d{{3}}{_GAP}\d{{4}}"
    rf"|\(\d{{2,5}}\) ?\d{{3,5}}{_GAP}?\d{{3,4}}"
    rf"|0\d(?:{_GAP}\d\d){{4}}|0\d{{1,4}}{_GAP}\d{{3,4}}{_GAP}?\d{{3,4}}"
    rf"|\d{{5}}{_GAP}\d{{5}}|\d{{3}}{_GAP}\d{{4}})"
    rf")(?![.{_DASH}]?\d)|\d{{9,}}"
)
_RANGE = re.compile(rf"([1-9]\d{{0,8}})[{_DASH}]([1-9]\d{{0,8}})")
_UNIT = re.compile(rf" ?{any_of('unit')}\b", re.I)
_CUE = re.compile(rf"(?<!\[)\b(?:(?P<reference>{any_of('reference_cue')})|{any_of('phone_cue')})\b", re.I)
_ABBREVIATION = re.compile(rf"\b({any_of('abbreviation')})\.", re.I)
_SENTENCE_END = re.compile(r"[.!]\s")
_CUE_WORDS = 6
_CUE_CHARACTERS = 60


def redact_contact_details(text: str) -> str:
    text = _SPOKEN_EMAIL.sub(_spoken_email, _EMAIL.sub("[email]", _UNSPACED_EMAIL.sub("[email]", text)))
    # The mask keeps every position, so a run found in it can be cut out of the text.
    masked = _HARMLESS.sub(lambda found: "\0" * len(found[0]), text)
    pieces, done = [], 0
    for run in _RUN.finditer(masked):
        pieces += [text[done : run.start()], _digits(run)]
        done = run.end()
    return "".join(pieces) + text[done:]


def _spoken_email(found: re.Match[str]) -> str:
    if _NOT_A_MAILBOX.fullmatch(found["local"]):
        return found[0]
    nearby = found.string[max(0, found.start() - _CUE_CHARACTERS) : found.end() + _CUE_CHARACTERS // 2]
    return "[email]" if _PROVIDERS.fullmatch(found["host"]) or _CONTACT_CUE.search(nearby) else found[0]


def _digits(run: re.Match[str]) -> str:
    digits = run[0]
    if sum(map(str.isdigit, digits)) < 7 or _YEARS.fullmatch(digits):
        return digits
    cue = _nearest_cue(run.string[max(0, run.start() - _CUE_CHARACTERS) : run.start()])
    if "+" in digits or (cue and not cue["reference"]):
        return "[phone]"

    def by_shape(shape: re.Match[str]) -> str:
        if not shape["phone"]:
            return "[number]"
        ends = _RANGE.fullmatch(shape[0])
        rising = ends and int(ends[1]) < int(ends[2])
        return shape[0] if rising or _UNIT.match(run.string, run.start() + shape.end()) else "[phone]"

    shaped = _SHAPE.sub(by_shape, digits)
    return "[number]" if cue and shaped != "[phone]" else shaped


def _nearest_cue(before: str) -> re.Match[str] | None:
    sentence = _SENTENCE_END.split(_ABBREVIATION.sub(r"\1", before))[-1]
    cues = list(_CUE.finditer(sentence))
    return cues[-1] if cues and len(sentence[cues[-1].end() :].split()) <= _CUE_WORDS else None
