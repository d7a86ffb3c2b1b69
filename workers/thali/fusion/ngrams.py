"""Hashed character n-grams, which read the spellings that a subword vocabulary shatters."""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from thali.evidence import Floats

_SIZES = (2, 3, 4, 5)
_CONTEXT = 100  # characters on each side
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SPACE = ord(" ")
_DEVANAGARI, _SINHALA, _BLOCK = 0x900, 0xD80, 0x80
_NUKTA, _JOINERS = 0x93C, (0x200C, 0x200D)


@cache
def _letters() -> NDArray[np.uint64]:
    """Code point → the letter that stands for it; a space for the rest, 0 for what is dropped."""
    kinds = np.array([unicodedata.category(chr(code))[0] for code in range(0x2100)])
    table = np.arange(len(kinds), dtype=np.uint64)
    # Unicode lays nine Indian scripts out alike, so folding them lets related words meet.
    table[_DEVANAGARI:_SINHALA] = _DEVANAGARI + table[_DEVANAGARI:_SINHALA] % _BLOCK
    table[(kinds != "L") & (kinds != "M")] = _SPACE
    table[kinds == "N"] = ord("0")
    table[table == _NUKTA] = table[list(_JOINERS)] = 0
    return table


def ngram_hashes(text: str) -> list[NDArray[np.uint64]]:
    """For each size from 2 to 5, a hash per position. Its high bits are the well-mixed ones."""
    plain = unicodedata.normalize("NFKC", f" {text} ").lower()
    codes = _letters().take(np.frombuffer(plain.encode("utf-32-le", "replace"), "<u4"), mode="clip")
    codes = codes[codes != 0]
    # A doubled letter is the commonest difference between two romanisations.
    codes = codes[np.concatenate(([True], codes[1:] != codes[:-1]))]
    hashes = [codes * _MIXER]
    for size in _SIZES:
        previous = hashes[-1][:-1]
        hashes.append(((previous >> 29) ^ previous ^ codes[size - 1 :]) * _MIXER)
    return hashes[1:]


def buckets(hashes: NDArray[np.uint64], count: int) -> NDArray[np.intp]:
    """`count` is a power of two."""
    return (hashes >> (65 - count.bit_length())).astype(np.intp)


def ngram_buckets(text: str, count: int) -> NDArray[np.intp]:
    """Each bucket once, however often it is hit."""
    hit = np.sort(buckets(np.concatenate(ngram_hashes(text)), count))
    first = np.ones(len(hit), bool)
    first[1:] = hit[1:] != hit[:-1]
    return hit[first]


def ngram_logits(text: str, spans: Sequence[tuple[int, int]], weights: Floats) -> Floats:
    """A row for each sentence, read with its surroundings. `weights` has a row per bucket."""
    around = [text[max(0, start - _CONTEXT) : end + _CONTEXT] for start, end in spans]
    logits = {}
    for passage in set(around):
        hit = ngram_buckets(passage, len(weights))
        logits[passage] = np.full(len(hit), (len(hit) + 1) ** -0.5, "f") @ weights.take(hit, 0)
    return np.array([logits[passage] for passage in around])
