"""Text augmentation: other ways that the same complaint could have been typed."""

import random
import re
import unicodedata
from collections.abc import Sequence

_INDIAN_WORD = re.compile("[\u0900-\u0963\u0970-\u0d7f\u200c\u200d]+")
_SILENT_A = ("DEVANAGARI", "BENGALI", "GUJARATI", "GURMUKHI")
_SIGNS = {"ANUSVARA": "n", "CANDRABINDU": "n", "BINDI": "n", "TIPPI": "n", "VISARGA": "h"}
_SOUNDS = {"tt": "t", "tth": "th", "dd": "d", "ddh": "dh", "nn": "n", "nnn": "n", "ny": "n"} | {
    "ng": "n", "c": "ch", "ch": "chh", "ss": "sh", "ll": "l", "lll": "zh", "rr": "r", "yy": "y",
}  # fmt: skip
_VOWELS = {"aa": "a", "ii": "i", "uu": "u", "ee": "e", "oo": "o", "r": "ri"}
_RESPELLINGS = (
    ("aa", "a"), ("a", "aa"), ("i", "ee"), ("ee", "i"), ("u", "oo"), ("oo", "u"), ("v", "w"),
    ("w", "v"), ("z", "j"), ("ph", "f"), ("chh", "ch"), ("ai", "e"), ("d", "r"), ("h", ""),
)  # fmt: skip
# What speech recognition mistakes for one another in Hindi, in either direction.
_MISHEARD = (
    ("ि", "ी"), ("ु", "ू"), ("े", "ै"), ("ो", "ौ"), ("ं", ""), ("ँ", "ं"), ("़", ""), ("्", ""),
    ("ा", ""), ("श", "स"), ("ष", "स"), ("व", "ब"), ("ण", "न"), ("ट", "त"), ("ड", "द"), ("ड़", "र"),
    ("ख", "क"), ("छ", "च"), ("थ", "त"), ("भ", "ब"), ("ध", "द"), ("फ", "प"), ("ई", "यी"), ("ए", "ये"),
)  # fmt: skip
_MISHEARINGS = (*_MISHEARD, *((new, old) for old, new in _MISHEARD if new))


def romanised(text: str) -> str:
    """Indian scripts in Latin letters, roughly as people type them on a phone."""
    plain = unicodedata.normalize("NFD", text).replace("।", ".")
    plain = _INDIAN_WORD.sub(lambda word: unicodedata.normalize("NFC", word[0]), plain)
    return _INDIAN_WORD.sub(lambda word: _romanised_word(word[0]), plain)


def _romanised_word(word: str) -> str:
    """Spelt from Unicode's names of the letters. "A" marks a consonant's inherent vowel."""
    spelt = ""
    for letter in word:
        name = unicodedata.name(letter, "?")
        last = name.split()[-1]
        sound = last.lower()
        if "VOWEL SIGN" in name:
            spelt = spelt.removesuffix("A") + _VOWELS.get(sound, sound)
        elif last == "VIRAMA":
            spelt = spelt.removesuffix("A")
        elif "CHILLU" in name:
            spelt += sound[0]
        elif "LETTER" in name and sound[0] not in "aeiou" and sound.endswith("a"):
            spelt += _SOUNDS.get(sound[:-1], sound[:-1]) + "A"
        elif "LETTER" in name:
            spelt += _VOWELS.get(sound, sound)
        elif last == "ANUSVARA" and name.startswith(("TELUGU", "MALAYALAM")):
            spelt += "m"
        else:
            spelt += _SIGNS.get(last, "")
    if unicodedata.name(word[0], "").startswith(_SILENT_A):
        spelt = re.sub("(?<=[aeiouA])([^aeiouA]+)A$", r"\1", spelt)
        spelt = re.sub("([aeiouA][^aeiouA]h?)A(?=[^aeiouA]h?[aeiouA])", r"\1", spelt)
    return spelt.lower()


def augment_text(text: str, language: str, rng: random.Random) -> str:
    """At random: romanises the text, misspells it as writers or speech recognition do, or both."""
    in_latin = language.endswith("-Latn")
    if language not in ("en", "ur") and not in_latin:
        in_latin = rng.random() < (0.35 if language == "hi" else 0.2)
        text = romanised(text) if in_latin else text
    rate = rng.choice((0.0, 0.05, 0.12))
    changes = _RESPELLINGS if in_latin else _MISHEARINGS
    words = [_respelt(w, changes, rng) if rng.random() < 2 * rate else w for w in text.split()]
    words = [_mistyped(word, rng) if rng.random() < rate else word for word in words]
    return "".join(word + ("" if rng.random() < rate / 5 else " ") for word in words).rstrip()


def _respelt(word: str, changes: Sequence[tuple[str, str]], rng: random.Random) -> str:
    possible = [(old, new) for old, new in changes if old in word[1:]]
    return word[0] + word[1:].replace(*rng.choice(possible), 1) if possible else word


def _mistyped(word: str, rng: random.Random) -> str:
    if len(word) < 5:  # a typo in "no" or "rat" would change what the text says
        return word
    at = rng.randrange(1, len(word) - 1)
    pair = word[at : at + 2]
    return word[:at] + rng.choice((pair[1], pair[::-1], pair[0] + pair)) + word[at + 2 :]
