"""Tells whether a text is in a language that the default model was taught."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from thali.fusion.ngrams import Owners, buckets, in_chunks, ngram_hashes

LATIN = "Latin"
SHARED_SCRIPTS = frozenset((LATIN, "Arabic"))
"""Many languages that the model was not taught are written in these, so their spelling counts."""
TAUGHT_SCRIPTS = SHARED_SCRIPTS | {
    *("Devanagari", "Bengali", "Assamese", "Gurmukhi", "Gujarati"),
    *("Oriya", "Tamil", "Telugu", "Kannada", "Malayalam"),
}
_LEAST_WEIGHT = 18  # six letters of another script can tell of a poisoning
_ASSAMESE_LETTERS = frozenset("ৰৱ")
_SEEN_BITS = 2**21


@lru_cache(maxsize=4096)
def _script(character: str) -> str | None:
    if unicodedata.category(character)[0] != "L":
        return None
    plain = unicodedata.normalize("NFKC", character)[0]
    return unicodedata.name(plain, "unknown").partition(" ")[0].title()


def scripts_in(text: str) -> list[str]:
    """By their names in Unicode: that of most letters, then any with enough to say something."""
    if text.isascii():
        return [LATIN] if any(map(str.isalpha, text)) else []
    weights: Counter[str] = Counter()
    for character, count in Counter(text).items():
        if script := _script(character):
            # Latin letters count less: words need more of them, and they appear in all scripts.
            weights[script] += count if script == LATIN else 3 * count
    if _ASSAMESE_LETTERS.intersection(text):
        weights["Assamese"] = weights.pop("Bengali")
    by_weight = enumerate(weights.most_common())
    return [script for n, (script, weight) in by_weight if not n or weight >= _LEAST_WEIGHT]


def main_script(text: str) -> str | None:
    """None if there is no letter."""
    return next(iter(scripts_in(text)), None)


def _spellings(texts: Sequence[str]) -> Iterator[tuple[NDArray[np.uint32], Owners, int]]:
    """For each chunk of texts: its 5-grams' buckets, the text of each, and the number of texts."""
    for chunk in in_chunks(texts):
        *_, (hashes, owners) = ngram_hashes(chunk)
        inside = owners < len(chunk)
        yield buckets(hashes[inside], _SEEN_BITS), owners[inside], len(chunk)


def seen_spellings(texts: Sequence[str]) -> NDArray[np.uint8]:
    """A bit set of the texts' character 5-grams."""
    seen = np.zeros(_SEEN_BITS, bool)
    for runs, _, _ in _spellings(texts):
        seen[runs] = True
    return np.packbits(seen, bitorder="little")


def familiarity(texts: Sequence[str], seen: NDArray[np.uint8]) -> list[float]:
    """The share of each text's 5-grams that were seen. It tells French from romanised Hindi."""
    shares: list[float] = []
    for runs, owners, count in _spellings(texts):
        known = np.bincount(owners, (seen[runs >> 3] >> (runs & 7)) & 1, count)
        shares += ((known + 2) / (np.bincount(owners, minlength=count) + 2)).tolist()
    return shares
