"""Reads a school's name: its level, its marks (girls, Urdu, number 2), and its other words."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import regex
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import Indel

from thali.domain.places.spelling import romanised, sound_key, words_in
from thali.domain.text import words_of

LEVELS = frozenset({"primary", "middle", "high"})
_KINDS = frozenset({"new", "upgraded", "hamlet", "main", "hindi"})
_TOKEN = regex.compile(r"[\p{L}\p{M}\u200c\u200d]+|\d+")
_DOUBLED = re.compile(r"(.)\1+")
_VOWELS = re.compile("[aeiouyh]")
_AS_TYPED = str.maketrans("_'~", "ahr")
# Written apart as often as not, as in "Ram Pur".
_ENDINGS = frozenset({"pur", "pura", "nagar", "ganj", "garh", "पुर", "नगर", "गंज", "गढ", "પુર", "નગર"})
_LONGEST_NAME = 200
_MOST_WORDS = 8
_LONGEST_PHRASE = 3
_LONG_WORD = 7
_MISSPELT = 0.84


class Name(NamedTuple):
    words: tuple[str, ...]
    """The sound of each word that says which school or village this is."""
    written: tuple[str, ...]
    """The same words as they were written."""
    levels: frozenset[str]
    kinds: frozenset[str]
    marks: frozenset[str]
    spelling: str
    """All of it without spaces and dots, to tell a name that was copied from the list."""


@lru_cache(maxsize=20_000)
def read_name(written: str | None) -> Name:
    tokens = _tokens((written or "")[:_LONGEST_NAME])
    plain = [_plain(token) for token in tokens]
    words: list[str] = []
    meanings: set[str] = set()
    at = 0
    while at < len(tokens):
        length, meaning = _phrase_at(plain, at)
        if meaning is not None:
            meanings.update(meaning)
        elif plain[at] in _ENDINGS and words:
            words[-1] += tokens[at]
        else:
            words.append(tokens[at])
        at += length
    written_words = tuple(filter(_sound, words[:_MOST_WORDS]))
    return Name(
        tuple(map(_sound, written_words)),
        written_words,
        LEVELS & meanings,
        _KINDS & meanings,
        frozenset(meanings - LEVELS - _KINDS),
        "".join(plain),
    )


def as_one_word(written: str) -> Name:
    """For what is being typed: "madh" is a kind of school, but also the start of Madhopur."""
    words = (written,) if _sound(written) else ()
    return read_name(None)._replace(words=tuple(map(_sound, words)), written=words)


def _tokens(written: str) -> list[str]:
    """Words and numbers. Initials, as in "U.M.S.", are one word."""
    tokens: list[str] = []
    follows_initial = False
    for token in _TOKEN.findall(written):
        is_initial = len(token) == 1 and token.isascii() and token.isalpha()
        if is_initial and follows_initial:
            tokens[-1] += token
        else:
            tokens.append(token)
        follows_initial = is_initial
    return tokens


@lru_cache(maxsize=50_000)
def _plain(token: str) -> str:
    return "".join(words_of(token))


@lru_cache(maxsize=50_000)
def _sound(word: str) -> str:
    return sound_key(word)


@lru_cache(maxsize=20_000)
def letters(word: str) -> str:
    """Finer than its sound, which "Dube" shares with "Dhobi"."""
    return "".join(romanised(words_in(word))).translate(_AS_TYPED)


def _phrase_at(plain: Sequence[str], at: int) -> tuple[int, Sequence[str] | None]:
    """How many tokens the longest listed phrase here has, and what it means."""
    if plain[at].isdecimal():
        return 1, [plain[at].lstrip("0") or "0"]
    vocabulary = _vocabulary()
    for length in range(min(_LONGEST_PHRASE, len(plain) - at), 0, -1):
        if (meaning := vocabulary.get("".join(plain[at : at + length]))) is not None:
            return length, meaning
    return 1, _misspelt(plain[at]) if len(plain[at]) >= _LONG_WORD else None


@cache
def _vocabulary() -> dict[str, list[str]]:
    lists = tomllib.loads(Path(__file__).with_name("school_words.toml").read_text("utf-8"))
    return {
        "".join(words_of(phrase)): meaning.split()
        for meaning, phrases in lists.items()
        for phrase in phrases.split(",")
    }


@cache
def _long_words() -> dict[str, list[str]]:
    spelt = {anyascii(word).lower(): meaning for word, meaning in _vocabulary().items()}
    return {word: meaning for word, meaning in spelt.items() if len(word) >= _LONG_WORD}


@lru_cache(maxsize=50_000)
def _misspelt(word: str) -> Sequence[str] | None:
    known, spelt = _long_words(), anyascii(word).lower()
    nearest = process.extractOne(
        spelt,
        known.keys(),
        scorer=Indel.normalized_similarity,
        score_cutoff=_MISSPELT,
    )
    return known[nearest[0]] if nearest and nearest[0][0] == spelt[0] else None


def joined(one: str, other: str) -> str:
    """The sound of two words that are written as one."""
    return _DOUBLED.sub(r"\1", one + other.removeprefix("a"))


@lru_cache(maxsize=50_000)
def consonants(sound: str) -> str:
    """What writers of one name agree on most."""
    return _DOUBLED.sub(r"\1", _VOWELS.sub("", sound)) or sound
