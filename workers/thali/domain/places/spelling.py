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
_Rules = Sequence[tuple[regex.Pattern[str], str]]


def _rules(*rules: tuple[str, str]) -> _Rules:
    return [(regex.compile(pattern), replacement) for pattern, replacement in rules]


# anyascii goes letter by letter, so it misses what depends on a letter's neighbours.
_INDIAN = _rules(
    (rf"(?<={_CONSONANT}\p{{InSC=Nukta}}?)(?=[{_CONSONANT}\p{{InSC=Bindu}}ൺ-ൾ\u0a70])", "a"),
    (rf"(?<={_CONSONANT})(?=\p{{InSC=Vowel_Independent}})", "a"),
    ("[डডଡ]\\p{InSC=Nukta}", "r"),
    ("ওয\u09bc", "v"),
    ("য(?<!\u09cdয)(?!\u09bc)|ଯ", "j"),
    ("[ంಂം](?![\\p{L}])", "m"),
    ("[\\p{InSC=Bindu}\u0a70]", "n"),
    ("[ृৃૃୃృೃൃऋঋઋଋఋಋഋ]", "ri"),
    ("റ്റ", "t"),
    ("ஃ", ""),
)
_ENGLISH = _rules(("c(?!c*h)", "k"), ("t?c+h", "c"), ("ee", "i"), ("oo", "u"))
_SAME_SOUND = _rules(
    ("[^a-z0-9 \n]", ""),
    ("x", "ks"),
    ("o[uv](?![aeiou])", "au"),
    ("sh", "s"),
    ("m(?=[pb])", "n"),
    ("(?<=[gm]a)rh|rh\\b", "dh"),  # Garhwa and Gadhwa
    ("g(?:aon|an?[vu]|ao|aun)\\b", "gav"),  # Nagaon and नगांव
    ("n(?:gh?|h)\\b", "n"),  # Singh and सिंह
    ("([a-z])\\1+", "\\1"),
)
_SAME_LETTER = str.maketrans("wzqfy", "vjkpi")
_SAME_VOWEL = str.maketrans("eo", "iu")
_FAINT = re.compile(r"(?<=.)[ah]")
_DOUBLED = re.compile(r"([a-z])\1+")


def words_in(written: str) -> list[str]:
    """The words and numbers of a name, without case or punctuation."""
    plain = _UNHEARD.sub("", unicodedata.normalize("NFKD", written[:_LONGEST]).casefold())
    return _WORD.findall(plain)


def romanised(words: Sequence[str]) -> list[str]:
    """Each of `words_in`'s words in Latin letters, with one letter for each sound."""
    text = _rewritten("\n".join(words), _ENGLISH)  # as one text, which is many times faster
    if not text.isascii():
        text = anyascii(_rewritten(text, _INDIAN)).lower()
    return _rewritten(text.translate(_SAME_LETTER), _SAME_SOUND).split("\n") if words else []


def sound_key(written: str) -> str:
    """Equal for "Mashrakh", "Masrakh", "मशरख" and "મશરખ", and also for some different names."""
    letters = "".join(romanised(words_in(written))).replace(" ", "")
    letters = letters.replace("ai", "e").replace("au", "o").translate(_SAME_VOWEL)
    return _DOUBLED.sub(r"\1", _FAINT.sub("", letters))


def similarity(one: str, other: str) -> float:
    """From 0 to 1: how alike two written names sound."""
    keys = sound_key(one), sound_key(other)
    return Indel.normalized_similarity(*keys) if all(keys) else 0.0


def _rewritten(text: str, rules: _Rules) -> str:
    for pattern, replacement in rules:
        text = pattern.sub(replacement, text)
    return text
