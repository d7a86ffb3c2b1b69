"""Splits a text of any length into sentences, and packs those into windows and batches."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from pydantic import BaseModel, ConfigDict, Field
from tokenizers import Encoding, Tokenizer, normalizers

from thali.domain.errors import SetupError
from thali.domain.evidence import CUE, Cues, FileSource, Floats
from thali.domain.sections import BREAK
from thali.encoders.runtime.cache import OFFLINE_HINT
from thali.encoders.runtime.network import Batch
from thali_schema.models import EncoderSpec

TOKENIZER_FILE = "tokenizer.json"
# It starts with one character class, which `re` scans for far faster than for three branches.
_SENTENCE_END = re.compile(
    r"[.!?…।॥۔。|\n](?:"
    r"(?<=[.!?…])[.!?…]*[\"'”’)]*\s+"
    r"|(?<=[।॥۔。|\n])[।॥۔。|\n]*\s*"
    r"|(?<=[^\W\d]{3}[.!?])[.!?]*(?=[^\W\d]{3})"  # no space was typed after it
    r")"
)
_ABBREVIATION = re.compile(
    r"(?:^|[\s.(])(?:[a-z]|mr|mrs|ms|dr|sh|smt|shri|rs|no|st|govt|dist|distt|vill|std|pvt|ltd"
    r"|approx|www|डॉ|जि|ता|प्रा|वि|रु)$",
    re.IGNORECASE,
)
_MIN_SENTENCE_CHARACTERS = 12
_MAX_SENTENCES = 200


class TextOptions(BaseModel):
    """`cls` and `mean` give a row per window; `sentences`, the mean of each sentence's tokens."""

    model_config = ConfigDict(extra="forbid")

    pooling: Literal["cls", "mean", "sentences"]
    window: int = Field(128, ge=16)  # tokens, the special ones included
    lowercase: bool = False


@dataclass(slots=True)
class Segment:
    """A sentence, or as much of one as fits a window."""

    tokens: list[int]
    ends: list[int]  # each token's offset in the text
    span: tuple[int, int]
    opens_section: bool = False


Window: TypeAlias = list[Segment]


def length(window: Window) -> int:
    return sum([len(segment.tokens) for segment in window])


def token_ends(window: Window) -> list[int]:
    return [end for segment in window for end in segment.ends]


def tokenizer_json(spec: EncoderSpec, files: FileSource) -> bytes:
    if TOKENIZER_FILE in spec.files:
        return files(spec.files[TOKENIZER_FILE])
    path = Path(spec.source, TOKENIZER_FILE)
    if not path.is_file():
        try:
            path = Path(hf_hub_download(spec.source, path.name, revision=spec.revision))
        except (OSError, ValueError, EntryNotFoundError) as error:
            cause = f"cannot get the {path.name} of {spec.source}: {error}"
            raise SetupError(f"{cause} ({OFFLINE_HINT})") from error
    return path.read_bytes()


class WindowSplitter:
    def __init__(self, spec: EncoderSpec, files: FileSource) -> None:
        tokenizer = Tokenizer.from_buffer(tokenizer_json(spec, files))
        options = TextOptions.model_validate(spec.options)
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a complaint is only text
        if options.lowercase:
            steps = [tokenizer.normalizer, normalizers.Lowercase()]
            tokenizer.normalizer = normalizers.Sequence([s for s in steps if s is not None])
        probe = tokenizer.encode("a")
        special = probe.special_tokens_mask
        self._prefix: list[int] = probe.ids[: special.index(0)]
        self._suffix: list[int] = probe.ids[len(special) - special[::-1].index(0) :]
        self._filler: list[int] = probe.ids[special.index(0) :][:1]
        self._capacity = options.window - len(self._prefix) - len(self._suffix)
        self._pooling = options.pooling
        self._tokenizer = tokenizer

    def segments(self, text: str) -> list[Segment]:
        """Returns at least one segment. Together they hold every token of the text."""
        return self._divide(text, self._tokenizer.encode(text, add_special_tokens=False))

    def segments_of(self, texts: list[str]) -> list[list[Segment]]:
        """The same for many texts, tokenised on every core and without holding the GIL."""
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        return list(map(self._divide, texts, encodings))

    def _divide(self, text: str, encoding: Encoding) -> list[Segment]:
        tokens, ends = encoding.ids, [end for _, end in encoding.offsets]
        found = []
        first = 0
        for start, end in sentence_spans(text):
            last = bisect_right(ends, end)
            while last - first > self._capacity:
                cut = self._cut(text, ends, first, last)
                found.append(Segment(tokens[first:cut], ends[first:cut], (start, ends[cut - 1])))
                first, start = cut, ends[cut - 1]
            if last > first:
                found.append(Segment(tokens[first:last], ends[first:last], (start, end)))
            first = last
        if BREAK in text:
            for before, segment in pairwise(found):
                segment.opens_section = BREAK in text[before.span[0] : segment.span[0]]
        return found or [Segment(self._filler, [0], (0, len(text)))]

    def _cut(self, text: str, ends: list[int], first: int, last: int) -> int:
        """Where to cut a long sentence: into even pieces, and between words if a gap is near."""
        pieces = -((first - last) // self._capacity)
        even = first - ((first - last) // pieces)
        gaps = (n for n in range(even, even - 6, -1) if text[ends[n - 1] :][:1].isspace())
        return next(gaps, even)

    def pack(self, segments: Sequence[Segment]) -> list[Window]:
        windows: list[Window] = []
        room = 0
        for segment in segments:
            if not windows or len(segment.tokens) > room or segment.opens_section:
                windows.append([])
                room = self._capacity
            windows[-1].append(segment)
            room -= len(segment.tokens)
        return windows

    def spans(self, window: Window) -> list[tuple[int, int]]:
        """The character span of each vector that the window gives."""
        if self._pooling == "sentences":
            return [segment.span for segment in window]
        return [(window[0].span[0], window[-1].span[1])]

    def positions(self, window: Window) -> slice:
        """Where the text's own tokens lie in the window's row of a batch."""
        return slice(len(self._prefix), len(self._prefix) + length(window))

    def cues(self, window: Window, logits: Floats) -> Cues:
        """The window's strongest token for each tag, as one row. `logits` are tags × positions."""
        own = logits[:, self.positions(window)]
        found = np.empty((1, len(own)), CUE)
        found["logit"], found["end"] = own.max(1), np.take(token_ends(window), own.argmax(1))
        return found

    def batch(self, windows: Sequence[Window]) -> Batch:
        """Token IDs, their attention mask, and each output row's pooling weights."""
        tokens: list[int] = []
        for window in windows:
            tokens += self._prefix
            for segment in window:
                tokens += segment.tokens
            tokens += self._suffix
        rows = max(map(len, windows))
        sizes = np.array([[len(s.tokens) for s in w] + [0] * (rows - len(w)) for w in windows])
        ends = len(self._prefix) + sizes.cumsum(1)
        totals = ends[:, -1:] + len(self._suffix)
        positions = np.arange(totals.max())
        mask = positions < totals
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = tokens
        if self._pooling == "sentences":
            pooled = (positions >= (ends - sizes)[..., None]) & (positions < ends[..., None])
        else:
            pooled = (mask if self._pooling == "mean" else mask & (positions == 0))[:, None]
        counts = np.maximum(pooled.sum(-1, keepdims=True, dtype=np.float32), 1)
        return ids, mask.astype(np.int64), pooled / counts


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Spans that cover the whole text. Fragments join the sentence that follows them.

    Stored vectors depend on these spans, so the rules must not change.
    """
    shortest = max(_MIN_SENTENCE_CHARACTERS, len(text) // _MAX_SENTENCES)
    starts = [0]
    for end in _SENTENCE_END.finditer(text):
        if end.start() - starts[-1] < shortest or end.end() == len(text):
            continue
        if end[0][0] != "." or not _ABBREVIATION.search(text[end.start() - 8 : end.start()]):
            starts.append(end.end())
    if BREAK in text:
        starts = sorted({*starts, *(end.end() for end in re.finditer(f"{BREAK}(?s:(?=.))", text))})
    return list(zip(starts, [*starts[1:], len(text)], strict=True))
