"""Tells whether a text is in a language that the default model was taught."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from thali.fusion.ngrams import buckets, ngram_hashes

LATIN = "Latin"
TAUGHT_SCRIPTS = frozenset(
    (
        *(LATIN, "Devanagari", "Bengali", "Gurmukhi", "Gujarati"),
        *("Oriya", "Tamil", "Telugu", "Kannada", "Malayalam"),
    )
)
_ASSAMESE_LETTERS = frozenset("ৰৱ")
_SEEN_BITS = 2**21


@lru_cache(maxsize=4096)
def _script(character: str) -> str | None:
    if unicodedata.category(character)[0] != "L":
        return None
    plain = unicodedata.normalize("NFKC", character)[0]
    return unicodedata.name(plain, "unknown").partition(" ")[0].title()


def main_script(text: str) -> str | None:
    """The script of most letters, by its name in Unicode; None if there is no letter."""
    if text.isascii():
        return LATIN if any(map(str.isalpha, text)) else None
    counts: Counter[str] = Counter()
    for character, count in Counter(text).items():
        if script := _script(character):
            # Latin letters weigh less: it takes more of them, and they are mixed into everything.
            counts[script] += count if script == LATIN else 3 * count
    script = max(counts, key=counts.__getitem__, default=None)
    return "Assamese" if script == "Bengali" and _ASSAMESE_LETTERS.intersection(text) else script


def _spellings(text: str) -> NDArray[np.intp]:
    return buckets(ngram_hashes(text)[-1], _SEEN_BITS)


def seen_spellings(texts: Iterable[str]) -> NDArray[np.uint8]:
    """A bit for each run of five letters in the texts."""
    seen = np.zeros(_SEEN_BITS, bool)
    for text in texts:
        seen[_spellings(text)] = True
    return np.packbits(seen, bitorder="little")


def familiarity(text: str, seen: NDArray[np.uint8]) -> float:
    """The share of the text's runs that were seen: how French differs from romanised Hindi."""
    runs = _spellings(text)
    return float(((seen[runs >> 3] >> (runs & 7)) & 1).sum() + 2) / (len(runs) + 2)
