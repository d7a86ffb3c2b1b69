"""Which language a stretch of speech is taken for, and which letters may then be written."""

import re
from collections.abc import Mapping

import regex

ENGLISH, HINDI = "en", "hi"
# India's languages that Whisper can write, and where each one's script begins in Unicode.
_SCRIPTS = {
    "hi": 0x900,
    "mr": 0x900,
    "ne": 0x900,
    "as": 0x980,
    "bn": 0x980,
    "pa": 0xA00,
    "gu": 0xA80,
    "ta": 0xB80,
    "te": 0xC00,
    "kn": 0xC80,
    "ml": 0xD00,
}
_SCRIPT_SIZE = 0x80
_HEARD_AS_HINDI = ("ur", "sa", "sd")  # spoken Urdu and Hindi can hardly be told apart
# Hindi is the commonest by far. English needs strong evidence, because Whisper translates
# whatever it takes for English.
_WEIGHTS = {HINDI: 3.0, ENGLISH: 0.25}


def choose(probabilities: Mapping[str, float]) -> tuple[str, float]:
    """The language to write in, and the probability that Whisper gave it."""
    heard = {code: probabilities.get(code, 0.0) for code in (*_SCRIPTS, ENGLISH)}
    heard[HINDI] += sum(probabilities.get(code, 0.0) for code in _HEARD_AS_HINDI)
    best = max(heard, key=lambda code: heard[code] * _WEIGHTS.get(code, 1.0))
    return best, heard[best]


def foreign_bytes(language: str, *, with_latin: bool) -> re.Pattern[bytes]:
    """Finds the start of another script's letter in a token, which may hold half a character."""
    # In UTF-8, C2 and E2 begin punctuation. E0 begins Indian scripts, and the next byte says which.
    foreign = rb"[\xc3-\xdf\xe1\xe3-\xff]"
    if language == ENGLISH:
        return re.compile(foreign + rb"|\xe0")
    own = chr(_SCRIPTS[language]).encode()[1]
    others = rb"|\xe0[^%c%c\xa5]" % (own, own + 1)  # A5 holds the full stop that they share
    return re.compile(foreign + others + (b"" if with_latin else rb"|[A-Za-z]"))


def letters(text: str) -> str:
    return regex.sub(r"[^\p{L}\p{M}\p{N}]", "", text)


def share_in_script(text: str, language: str) -> float:
    written = regex.findall(r"[\p{L}\p{M}]", text)
    if language == ENGLISH or not written:
        return 1.0
    start = _SCRIPTS[language]
    return sum(start <= ord(each) < start + _SCRIPT_SIZE for each in written) / len(written)
