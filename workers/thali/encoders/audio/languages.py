"""Which language a stretch of speech is taken for, and which letters may then be written."""

import re
from collections.abc import Mapping

import regex

ENGLISH, HINDI = "en", "hi"
MEASURED = (HINDI, ENGLISH, "ta")  # of the others, nobody knows how far to trust a transcript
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
_HEARD_AS_HINDI = ("ur", "sa", "sd")  # spoken Urdu and Hindi can hardly be told apart
_WEIGHTS = dict.fromkeys(("mr", "ne", "as", "bn", "pa", "gu"), 0.4)  # Hindi is taken for these
_SURELY_ENGLISH = 0.8  # high, because Whisper translates whatever it takes for English
_FAINTEST = 0.05  # with no language above this, the commonest is the best guess


def choose(probabilities: Mapping[str, float]) -> tuple[str, float]:
    """The language to write in, and the probability that Whisper gave it."""
    if probabilities.get(ENGLISH, 0.0) >= _SURELY_ENGLISH:
        return ENGLISH, probabilities[ENGLISH]
    heard = {code: probabilities.get(code, 0.0) for code in _SCRIPTS}
    heard[HINDI] += sum(probabilities.get(code, 0.0) for code in _HEARD_AS_HINDI)
    best = max(heard, key=lambda code: heard[code] * _WEIGHTS.get(code, 1.0))
    language = best if heard[best] > _FAINTEST else HINDI
    return language, heard[language]


def allowed_tokens(language: str, *, only_letters: bool = False) -> re.Pattern[bytes]:
    """Matches the whole of a token that may be written. It can hold half a character.

    A Whisper that wants another script may flee into marks and digits; `only_letters` stops that.
    """
    if language == ENGLISH:
        return re.compile(rb" ?(?:[0-9A-Za-z']*|[-.,?!%])")
    # In UTF-8, E0 begins every Indian letter, and the next byte names the script.
    own = chr(_SCRIPTS[language]).encode()[1]
    letter = rb"\xe0(?:[%c%c][\x80-\xbf]?|$)" % (own, own + 1)
    full_stop = "।".encode()
    rest_of_a_letter = rb"[\x80-\xbf]{0,2}"
    if only_letters:
        return re.compile(rb"%s(?: ?(?!%s)%s)*" % (rest_of_a_letter, full_stop, letter))
    return re.compile(rb"%s(?:%s|%s|[ 0-9])*| ?[-.,?!%%]" % (rest_of_a_letter, letter, full_stop))


def letters(text: str) -> str:
    return regex.sub(r"[^\p{L}\p{M}\p{N}]", "", text)
