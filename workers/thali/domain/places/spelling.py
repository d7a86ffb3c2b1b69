"""Spellings of Indian place names that do not depend on the script, and how alike two are."""

import re
import unicodedata
from collections.abc import Sequence

import regex
from anyascii import anyascii
from rapidfuzz.distance import Indel

_LONGEST = 256
# What writers add or omit freely: Latin accents, joiners, apostrophes and Punjabi's doubling mark.
_UNHEARD = re.compile("[\u0300-\u036f\u200c\u200d\u00ad'’\u0a71]")
_WORD = regex.compile(r"[\p{L}\p{M}]+|\d+")
_CONSONANT = r"\p{InSC=Consonant}"
_NASAL = r"\p{InSC=Bindu}\u0a70"
_Rules = Sequence[tuple[regex.Pattern[str], str]]


def _rules(*rules: tuple[str, str]) -> _Rules:
    return [(regex.compile(pattern), replacement) for pattern, replacement in rules]


# anyascii goes letter by letter, so it misses what depends on a letter's neighbours.
_INDIAN = _rules(
    ("ওয\u09bc", "ৱ"),
    ("(?<!\u09cd)য(?!\u09bc)", "জ"),
    ("ଯ", "ଜ"),
    ("റ്റ", "ട"),
    ("[ऋঋઋଋఋಋഋ]", "रि"),
    ("[ृৃૃୃృೃൃ]", "्रि"),
    # The vowel that a consonant carries. From Odia southwards it is also heard at a word's end.
    (rf"(?<={_CONSONANT}\p{{InSC=Nukta}}?)(?=[\p{{L}}{_NASAL}])", "_"),
    (rf"(?<=[\u0b00-\u0d7f])(?<={_CONSONANT})(?!\p{{M}}|_)", "_"),
    (rf"[{_NASAL}](?=[प-मপ-মਪ-ਮપ-મପ-ମప-మಪ-ಮപ-മ])|[ంಂം](?![\p{{L}}])", "m"),
    ("[ংঙங](?![্்]?[ক-ঘக])|ങ്ങ|ങ(?!്ക)", "ng"),
    (rf"[{_NASAL}]", "n"),
    ("[डডଡ]\\p{InSC=Nukta}|ੜ", "~"),
    ("\\p{InSC=Nukta}|ஃ", ""),
)
_ENGLISH = _rules(("c(?!c*h)", "k"), ("t?c+h", "c"), ("ee", "i"), ("oo", "u"))
_SAME_LETTER = str.maketrans({"w": "v", "z": "j", "q": "k", "y": "i", "f": "ph", "x": "ks"})
_SAME_SOUND = _rules(
    ("[^a-z0-9_~\n]", ""),
    ("o[uv](?![aeiou_])", "au"),
    ("sh", "s"),
    (r"(?<=[gm][a_])rh|rh_?\b", "dh"),  # Garhwa and Gadhwa
    (r"g(?:aon|an?[vu]|ao)_?\b", "gav"),  # Nagaon and नगांव
    (r"n(?:gh?|h)_?\b", "n"),  # Singh and सिंह
    ("(?<=[kgcjtdpb~])h", "'"),
    (r"([a-z])(?:'?\1)+", r"\1"),
)
_KEY_LETTERS = str.maketrans("eo~", "iur", "'")
_SILENT_E = re.compile(r"(?<=..)e$")  # Indore and इंदौर
_FAINT = re.compile(r"(?<=.)[ah_]")
_DOUBLED = re.compile(r"([a-z])\1+")


def words_in(written: str) -> list[str]:
    """The words and numbers of a name, without case or punctuation."""
    plain = _UNHEARD.sub("", unicodedata.normalize("NFKD", written[:_LONGEST]).casefold())
    return _WORD.findall(unicodedata.normalize("NFC", plain))


def romanised(words: Sequence[str]) -> list[str]:
    """Each of `words_in`'s words in Latin letters, with one letter for each sound.

    `_` is the short vowel that an Indian consonant carries, which may or may not be spoken.
    `'` is the breath after a consonant, and `~` is ड़, between r and d. So पटना is `p_t_na`.
    """
    text = _rewritten("\n".join(words), _ENGLISH)  # as one text, which is many times faster
    if not text.isascii():
        text = anyascii(_rewritten(text, _INDIAN)).lower()
    return _rewritten(text.translate(_SAME_LETTER), _SAME_SOUND).split("\n") if words else []


def sound_key(written: str) -> str:
    """Equal for "Mashrakh", "Masrakh", "मशरख" and "મશરખ", and also for some different names."""
    letters = "".join(_SILENT_E.sub("", word) for word in romanised(words_in(written)))
    letters = letters.replace("eo", "ev")  # Deoria and देवरिया
    letters = _FAINT.sub("", letters.translate(_KEY_LETTERS))
    return _DOUBLED.sub(r"\1", letters.replace("np", "mp").replace("nb", "mb"))


def similarity(one: str, other: str) -> float:
    """From 0 to 1: how alike two written names sound."""
    keys = sound_key(one), sound_key(other)
    return Indel.normalized_similarity(*keys) if all(keys) else 0.0


def _rewritten(text: str, rules: _Rules) -> str:
    for pattern, replacement in rules:
        text = pattern.sub(replacement, text)
    return text
