"""Cuts a text of any length into windows that the network can read, and those into batches."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from tokenizers import Encoding, Tokenizer, normalizers

from thali.encoders.runtime.network import Batch
from thali.encoders.text.sentences import sentence_spans


class TextOptions(BaseModel):
    """`cls` and `mean` give a row per window; `sentences`, the mean of each sentence's tokens."""

    model_config = ConfigDict(extra="forbid")

    pooling: Literal["cls", "mean", "sentences"]
    window: int = Field(128, ge=16)  # tokens, the special ones included
    lowercase: bool = False


@dataclass(slots=True)
class Stretch:
    """A sentence, or as much of one as fits a window."""

    tokens: list[int]
    span: tuple[int, int]


Window: TypeAlias = list[Stretch]


def length(window: Window) -> int:
    return sum([len(stretch.tokens) for stretch in window])


class Windows:
    def __init__(self, tokenizer: Tokenizer, options: TextOptions) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a complaint is only text
        if options.lowercase:
            steps = [tokenizer.normalizer, normalizers.Lowercase()]
            tokenizer.normalizer = normalizers.Sequence([s for s in steps if s is not None])
        probe = tokenizer.encode("a")
        special = probe.special_tokens_mask
        self._opening: list[int] = probe.ids[: special.index(0)]
        self._closing: list[int] = probe.ids[len(special) - special[::-1].index(0) :]
        self._filler: list[int] = probe.ids[special.index(0) :][:1]
        self._room = options.window - len(self._opening) - len(self._closing)
        self._pooling = options.pooling
        self._tokenizer = tokenizer

    def stretches(self, text: str) -> list[Stretch]:
        """At least one, and every token of the text is in one."""
        return self._divide(text, self._tokenizer.encode(text, add_special_tokens=False))

    def stretches_of(self, texts: list[str]) -> list[list[Stretch]]:
        """The same for many texts, tokenised on every core and outside the interpreter's lock."""
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        return list(map(self._divide, texts, encodings))

    def _divide(self, text: str, encoding: Encoding) -> list[Stretch]:
        tokens, offsets = encoding.ids, encoding.offsets
        ends = [end for _, end in offsets]
        found = []
        first = 0
        for start, end in sentence_spans(text):
            last = bisect_right(ends, end)
            while last - first > self._room:
                cut = self._cut(text, ends, first, last)
                found.append(Stretch(tokens[first:cut], (start, ends[cut - 1])))
                first, start = cut, ends[cut - 1]
            if last > first:
                found.append(Stretch(tokens[first:last], (start, end)))
            first = last
        return found or [Stretch(self._filler, (0, len(text)))]

    def _cut(self, text: str, ends: list[int], first: int, last: int) -> int:
        """Into even pieces, between two words if there is a gap nearby."""
        pieces = -((first - last) // self._room)
        even = first - ((first - last) // pieces)
        gaps = (n for n in range(even, even - 6, -1) if text[ends[n - 1] :][:1].isspace())
        return next(gaps, even)

    def pack(self, stretches: Sequence[Stretch]) -> list[Window]:
        windows: list[Window] = []
        room = 0
        for stretch in stretches:
            if not windows or len(stretch.tokens) > room:
                windows.append([])
                room = self._room
            windows[-1].append(stretch)
            room -= len(stretch.tokens)
        return windows

    def spans(self, window: Window) -> list[tuple[int, int]]:
        """One for each row that the window gives."""
        if self._pooling == "sentences":
            return [stretch.span for stretch in window]
        return [(window[0].span[0], window[-1].span[1])]

    def batch(self, windows: Sequence[Window]) -> Batch:
        """Token IDs, their mask, and each row's weights over the tokens."""
        tokens: list[int] = []
        for window in windows:
            tokens += self._opening
            for stretch in window:
                tokens += stretch.tokens
            tokens += self._closing
        rows = max(map(len, windows))
        sizes = np.array([[len(s.tokens) for s in w] + [0] * (rows - len(w)) for w in windows])
        ends = len(self._opening) + sizes.cumsum(1)
        totals = ends[:, -1:] + len(self._closing)
        places = np.arange(totals.max())
        mask = places < totals
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = tokens
        if self._pooling == "sentences":
            pooled = (places >= (ends - sizes)[..., None]) & (places < ends[..., None])
        else:
            pooled = (mask if self._pooling == "mean" else mask & (places == 0))[:, None]
        counts = np.maximum(pooled.sum(-1, keepdims=True, dtype=np.float32), 1)
        return ids, mask.astype(np.int64), pooled / counts
