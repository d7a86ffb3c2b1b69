"""Texts as rows of vectors, from any BERT-like checkpoint. Long texts are read whole."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain, pairwise

import numpy as np

from thali.domain.evidence import (
    Content,
    Cues,
    Embedding,
    Encoder,
    FileSource,
    Floats,
    Unfinished,
    completed,
)
from thali.encoders.runtime.devices import Device
from thali.encoders.runtime.loading import load_runner
from thali.encoders.text.network import TAGGER_FILE, build_text_int8, build_text_network
from thali.encoders.text.windows import WindowSplitter, length
from thali_schema.models import EncoderSpec

# A few hundred tokens keep a core busy, so larger batches would only add padding.
_CPU_BATCH_TOKENS = 384
_GPU_BATCH_TOKENS = 32_768
_BATCHES_BEFORE_A_PAUSE = 4  # on each core
_CPU_PADDING_TOKENS = 8  # a batch ends once its padding costs more than starting another


class TextEncoder(Encoder):
    def __init__(self, spec: EncoderSpec, device: Device, files: FileSource) -> None:
        self._splitter = WindowSplitter(spec, files)
        self._has_tagger = TAGGER_FILE in spec.files
        # Only the default encoder has a tagger, and only it has passed the accuracy gate in int8.
        in_int8 = build_text_int8 if self._has_tagger else None
        self._runner = load_runner(spec, device, files, build_text_network, in_int8)
        self._batch_tokens = _GPU_BATCH_TOKENS if device.is_cuda else _CPU_BATCH_TOKENS
        self._padding_tokens = _GPU_BATCH_TOKENS if device.is_cuda else _CPU_PADDING_TOKENS
        self._cores = self._runner.concurrency
        self._pause_tokens = _BATCHES_BEFORE_A_PAUSE * self._batch_tokens * self._cores
        self.batch_limit = 512 if device.is_cuda else 32 * max(2, self._runner.concurrency)

    def encode(self, contents: Sequence[Content]) -> list[Embedding]:
        return completed(self.start(contents))

    def start(self, contents: Sequence[Content]) -> Callable[[], list[Embedding]]:
        splitter = self._splitter
        texts = list(map(splitter.pack, splitter.segments_of([c.text or "" for c in contents])))
        windows = [window for text in texts for window in text]
        spans = list(map(splitter.spans, windows))
        lengths = list(map(length, windows))
        waiting = deque(self._group(lengths))
        found: dict[int, Floats] = {}
        cues: dict[int, Cues] = {}

        def finish() -> list[Embedding]:
            groups: list[list[int]] = []
            tokens = 0
            while waiting and (tokens < self._pause_tokens or len(groups) % self._cores):
                groups.append(waiting.popleft())
                tokens += sum(lengths[n] for n in groups[-1])
            batches = (splitter.batch([windows[n] for n in group]) for group in groups)
            for group, output in zip(groups, self._runner.run(batches), strict=True):
                pooled = max(len(spans[n]) for n in group)
                for n, rows in zip(group, output, strict=True):
                    found[n] = rows[: len(spans[n])]
                    if self._has_tagger:
                        cues[n] = splitter.cues(windows[n], rows[pooled:])
            if waiting:
                raise Unfinished
            return [
                Embedding(
                    np.concatenate([found[n] for n in range(first, end)]),
                    list(chain.from_iterable(spans[first:end])),
                    cues=np.concatenate([cues[n] for n in range(first, end)]) if cues else None,
                )
                for first, end in pairwise(accumulate(map(len, texts), initial=0))
            ]

        return finish

    def _group(self, lengths: list[int]) -> Iterator[list[int]]:
        """Groups windows of similar length, in enough batches to keep every core busy."""
        budget = self._batch_tokens
        if self._runner.concurrency > 1:
            budget = min(budget, sum(lengths) // self._runner.concurrency)
        group: list[int] = []
        longest = padding = 0
        for n in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
            padding += longest - lengths[n]
            if group and (padding > self._padding_tokens or longest * (len(group) + 1) > budget):
                yield group
                group = []
            if not group:
                longest, padding = lengths[n], 0
            group.append(n)
        if group:
            yield group
