"""Tags words by their spelling and their neighbours': a small convolution over hashed n-grams.

It knows the dialect words and romanisations that the encoder's tokeniser splits badly.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from thali.domain.evidence import CUE, Cues, Floats
from thali.fusion.ngrams import buckets, in_chunks, ngram_hashes

TAPS = ((-2, -1, 0, 1, 2), (-3, 0, 3))
"""For each layer, the neighbours that it reads."""
REACH = 3  # empty places around each text, so that no layer reads the next one
_NO_WORD = -8.0  # about the logit of a harmless word
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}\u200c\u200d]{1,40}")


def word_ends(text: str) -> list[int]:
    return [word.end() for word in _WORD.finditer(text)]


@dataclass(frozen=True, slots=True)
class Words:
    """Several texts' words in one row. Each distinct word is a bag of n-grams."""

    ngrams: NDArray[np.uint32]  # the buckets of every bag, in turn
    starts: NDArray[np.intp]  # where each bag begins in `ngrams`
    bags: NDArray[np.intp]  # each word's bag
    places: NDArray[np.intp]  # each word's place in the row
    length: int

    @classmethod
    def of(cls, texts: Sequence[str], bucket_count: int) -> "Words":
        each = [_WORD.findall(text) for text in texts]
        numbers: dict[str, int] = {}
        bags = np.array([numbers.setdefault(w, len(numbers)) for ws in each for w in ws], np.intp)
        hashes, owners = map(np.concatenate, zip(*ngram_hashes(list(numbers)), strict=True))
        order = owners.argsort(kind="stable")
        starts = owners[order].searchsorted(np.arange(len(numbers) + 1))
        gaps = np.arange(1, len(texts) + 1).repeat(list(map(len, each))) * REACH
        ngrams = buckets(hashes[order[: starts[-1]]], bucket_count)
        length = len(bags) + (len(texts) + 1) * REACH
        return cls(ngrams, starts[:-1], bags, np.arange(len(bags)) + gaps, length)

    def neighbours(self, taps: Sequence[int]) -> NDArray[np.intp]:
        """Words × taps: the number of the word at each, or one past the last if there is none."""
        at = np.full(self.length, len(self.places))
        at[self.places] = np.arange(len(self.places))
        found: NDArray[np.intp] = at[self.places[:, None] + taps]
        return found


class WordTagger:
    def __init__(self, tensors: Mapping[str, NDArray[Any]]) -> None:
        self._table = tensors["words.table"]  # int8
        self._weights = {name: t for name, t in tensors.items() if name.startswith("words.")}

    def cues(self, texts: Sequence[str], spans: Sequence[Sequence[tuple[int, int]]]) -> Cues:
        """For each span of each text, each tag's strongest word."""
        logits = np.concatenate(list(map(self.logits, in_chunks(texts))))
        found = np.zeros((sum(map(len, spans)), logits.shape[1]), CUE)
        found["logit"], rows, first = _NO_WORD, iter(found), 0
        for ends, own in zip(map(word_ends, texts), spans, strict=True):
            for span, row in zip(own, rows, strict=False):
                start, end = (bisect_right(ends, offset) for offset in span)
                if len(words := logits[first + start : first + end]):
                    row["logit"], row["end"] = words.max(0), np.take(ends, start + words.argmax(0))
            first += len(ends)
        return found

    def logits(self, texts: Sequence[str]) -> Floats:
        """A row of tags for each word of each text."""
        words = Words.of(texts, len(self._table))
        # Not `reduceat`, which mistakes an empty bag, as of a word in an unknown script.
        sums = np.pad(self._table[words.ngrams].cumsum(0, np.int32), ((1, 0), (0, 0)))
        bags = np.diff(sums[[*words.starts.tolist(), -1]], axis=0).astype(np.float32)
        near = self._convolve("near", bags[words.bags], words.neighbours(TAPS[0]))
        far = self._convolve("far", near, words.neighbours(TAPS[1]))
        return self._linear("out", near + far)

    def _convolve(self, layer: str, rows: Floats, neighbours: NDArray[np.intp]) -> Floats:
        padded = np.vstack([rows, np.zeros((1, rows.shape[1]), np.float32)])
        joined = padded[neighbours].reshape(len(rows), rows.shape[1] * neighbours.shape[1])
        return np.maximum(self._linear(layer, joined), 0)

    def _linear(self, layer: str, rows: Floats) -> Floats:
        weight, bias = (self._weights[f"words.{layer}.{part}"] for part in ("weight", "bias"))
        result: Floats = rows @ weight.T + bias
        return result
