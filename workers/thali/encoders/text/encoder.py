"""Texts as rows of vectors, from any BERT-like checkpoint. Long texts are read whole."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from tokenizers import Tokenizer

from thali.domain.errors import SetupError
from thali.domain.evidence import Content, Embedding, Encoder, FileSource, Floats
from thali.encoders.runtime.downloads import OFFLINE_CURE
from thali.encoders.runtime.loading import Device, load_runner
from thali.encoders.text.network import build_text_network
from thali.encoders.text.windows import TextOptions, Windows, length
from thali_schema.models import EncoderSpec

TOKENIZER_FILE = "tokenizer.json"
# A core is saturated by a few hundred tokens, so padding is all that larger batches would add.
_CPU_BATCH_TOKENS = 384
_GPU_BATCH_TOKENS = 32_768
_CPU_PADDING_TOKENS = 8  # a batch ends once its padding costs more than starting another


def tokenizer_json(spec: EncoderSpec, files: FileSource) -> bytes:
    if TOKENIZER_FILE in spec.files:
        return files(spec.files[TOKENIZER_FILE])
    path = Path(spec.source, TOKENIZER_FILE)
    if not path.is_file():
        try:
            path = Path(hf_hub_download(spec.source, path.name, revision=spec.revision))
        except (OSError, ValueError, EntryNotFoundError) as error:
            cause = f"cannot get the {path.name} of {spec.source}: {error}"
            raise SetupError(f"{cause} ({OFFLINE_CURE})") from error
    return path.read_bytes()


def load_windows(spec: EncoderSpec, files: FileSource) -> Windows:
    tokenizer = Tokenizer.from_buffer(tokenizer_json(spec, files))
    return Windows(tokenizer, TextOptions.model_validate(spec.options))


class TextEncoder(Encoder):
    def __init__(self, spec: EncoderSpec, device: Device, files: FileSource) -> None:
        self._windows = load_windows(spec, files)
        self._runner = load_runner(spec, device, files, build_text_network)
        self._batch_tokens = _GPU_BATCH_TOKENS if device.is_cuda else _CPU_BATCH_TOKENS
        self._padding_tokens = _GPU_BATCH_TOKENS if device.is_cuda else _CPU_PADDING_TOKENS
        self.batch_limit = 512 if device.is_cuda else 32 * max(2, self._runner.lanes)

    def encode(self, contents: Sequence[Content]) -> list[Embedding]:
        cutter = self._windows
        texts = list(map(cutter.pack, cutter.stretches_of([c.text or "" for c in contents])))
        windows = [window for text in texts for window in text]
        spans = list(map(cutter.spans, windows))
        groups = list(self._group(list(map(length, windows))))
        outputs = self._runner.run(cutter.batch([windows[n] for n in group]) for group in groups)
        found: dict[int, Floats] = {}
        for group, output in zip(groups, outputs, strict=True):
            found |= {n: rows[: len(spans[n])] for n, rows in zip(group, output, strict=True)}
        return [
            Embedding(
                np.concatenate([found[n] for n in range(first, end)]),
                list(chain.from_iterable(spans[first:end])),
            )
            for first, end in pairwise(accumulate(map(len, texts), initial=0))
        ]

    def _group(self, lengths: list[int]) -> Iterator[list[int]]:
        """Windows of like length, in enough batches to keep every lane busy."""
        budget = self._batch_tokens
        if self._runner.lanes > 1:
            budget = min(budget, sum(lengths) // self._runner.lanes)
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
