"""Hashed character n-grams, which cope with spellings that a subword tokeniser splits badly."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thali.domain.evidence import Floats

if TYPE_CHECKING:
    from scipy import sparse

Owners: TypeAlias = NDArray[np.uint32]

_SIZES = (2, 3, 4, 5)
_CHUNK_CHARACTERS = 16_384
_LEAST_CHARACTERS = 8  # so a chunk has at most 2**11 texts, and text and bucket fit 32 bits
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SPACE = ord(" ")
_DEVANAGARI, _SINHALA, _BLOCK = 0x900, 0xD80, 0x80
_NUKTA, _JOINERS = 0x93C, (0x200C, 0x200D)


@cache
def _letters() -> NDArray[np.uint64]:
    """Code point → the letter that stands for it; a space for the rest, 0 for what is dropped."""
    kinds = np.array([unicodedata.category(chr(code))[0] for code in range(0x2100)])
    table = np.arange(len(kinds), dtype=np.uint64)
    # Unicode lays nine Indian scripts out alike, so mapping them to one matches related words.
    table[_DEVANAGARI:_SINHALA] = _DEVANAGARI + table[_DEVANAGARI:_SINHALA] % _BLOCK
    table[(kinds != "L") & (kinds != "M")] = _SPACE
    table[kinds == "N"] = ord("0")
    table[table == _NUKTA] = table[list(_JOINERS)] = 0
    return table


def ngram_hashes(texts: Sequence[str]) -> Iterator[tuple[NDArray[np.uint64], Owners]]:
    """For each size from 2 to 5, a hash per position, and the number of the text that it lies in.

    The high bits are the well-mixed ones. A run that crosses into the next text has `len(texts)`.
    """
    plain = [unicodedata.normalize("NFKC", f" {text} ").lower() for text in texts]
    points = np.frombuffer("".join(plain).encode("utf-32-le", "replace"), "<u4")
    codes = _letters().take(points, mode="clip")
    owners = np.arange(len(texts), dtype=np.uint32).repeat([len(text) for text in plain])
    kept = codes != 0
    codes, owners = codes[kept], owners[kept]
    # A doubled letter is the commonest difference between two romanisations.
    kept = _changes(codes) | _changes(owners)
    codes, owners = codes[kept], owners[kept]
    hashes = codes * _MIXER
    for size in _SIZES:
        previous, last = hashes[:-1], owners[size - 1 :]
        hashes = ((previous >> 29) ^ previous ^ codes[size - 1 :]) * _MIXER
        yield hashes, np.where(owners[: len(last)] == last, last, len(texts))


def _changes(values: NDArray[Any]) -> NDArray[np.bool_]:
    differs = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


def buckets(hashes: NDArray[np.uint64], count: int) -> NDArray[np.uint32]:
    """`count` is a power of two."""
    return (hashes >> (65 - count.bit_length())).astype(np.uint32)


def in_chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Chunks large enough to spread NumPy's overhead, and small enough for the CPU's cache."""
    first = characters = 0
    for last, text in enumerate(texts, 1):
        characters += len(text) + _LEAST_CHARACTERS
        if characters >= _CHUNK_CHARACTERS or last == len(texts):
            yield texts[first:last]
            first, characters = last, 0


def _hits(texts: Sequence[str], count: int) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
    """The distinct buckets of each text, concatenated, and the offset where each text's begin."""
    both = [owners * count + buckets(hashes, count) for hashes, owners in ngram_hashes(texts)]
    hit = np.sort(np.concatenate(both))
    hit = hit[_changes(hit)]
    starts = hit.searchsorted(np.arange(len(texts) + 1, dtype=np.uint32) * count)
    return hit[: starts[-1]] & np.uint32(count - 1), starts


def ngram_matrix(texts: Sequence[str], count: int) -> "sparse.csr_array":
    """Texts × buckets, with a 1 for each bucket that is hit."""
    from scipy import sparse

    rows = [sparse.csr_array((0, count), dtype=np.float32)]
    for chunk in in_chunks(texts):
        hit, starts = _hits(chunk, count)
        ones = np.ones(len(hit), np.float32)
        rows.append(sparse.csr_array((ones, hit, starts), (len(chunk), count)))
    return sparse.vstack(rows, "csr")


def ngram_sums(texts: Sequence[str], weights: Floats) -> tuple[Floats, Floats]:
    """For each text, the sum of its buckets' rows of `weights`, and their number."""
    sums = np.zeros((len(texts), *weights.shape[1:]), np.float32)
    sizes: list[int] = []
    for chunk in in_chunks(texts):
        hit, starts = _hits(chunk, len(weights))
        rows, ones = weights.take(hit, 0), np.ones(len(hit), np.float32)
        for start, end in pairwise(starts.tolist()):
            sums[len(sizes)] = ones[start:end] @ rows[start:end]
            sizes.append(end - start)
    return sums, np.array(sizes, np.float32)


def ngram_logits(passages: Sequence[str], weights: Floats) -> Floats:
    """A row for each passage. `weights` has a row per bucket."""
    numbers = {passage: n for n, passage in enumerate(dict.fromkeys(passages))}
    sums, sizes = ngram_sums(list(numbers), weights)
    logits: Floats = np.divide(sums.T, np.sqrt(sizes + 1)).T
    return logits[[numbers[passage] for passage in passages]]
