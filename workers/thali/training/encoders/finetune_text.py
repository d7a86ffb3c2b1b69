"""A text encoder under fine-tuning."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import nn

from thali.domain.evidence import Content, FileSource, Floats
from thali.encoders.runtime.network import Batch
from thali.encoders.text.encoder import TOKENIZER_FILE, load_windows, tokenizer_json
from thali.encoders.text.network import build_text_network
from thali.training.encoders.own_encoders import OPTIONS_FILE
from thali_schema.models import EncoderSpec

_TYPO_RATE = 0.01  # of characters. Dropping whole words would drop a "not", or the illness.
_MOST_WINDOWS = 8  # of one text in a step: its last ones and its first, to bound the memory


class TextSubject:
    learning_rate = 5e-5

    def __init__(self, spec: EncoderSpec, files: FileSource) -> None:
        self._spec, self._files = spec, files
        self._windows = load_windows(spec, files)
        self.module: nn.Module = build_text_network(spec, files).module
        self.body = self.module.get_submodule("body")

    def batch(self, contents: Sequence[Content], *, augment: bool) -> tuple[Batch, Floats]:
        cutter, owners, windows = self._windows, [], []
        for n, content in enumerate(contents):
            text = content.text or ""
            own = cutter.pack(cutter.stretches(_mistyped(text) if augment else text))
            own = own[:1] + own[1:][1 - _MOST_WINDOWS :]
            owners += [n] * len(own)
            windows += own
        inputs = cutter.batch(windows)
        weights = np.zeros((len(contents), len(windows), inputs[2].shape[1]), np.float32)
        for place, (owner, window) in enumerate(zip(owners, windows, strict=True)):
            lengths = [end - start + 1 for start, end in cutter.spans(window)]
            weights[owner, place, : len(lengths)] = lengths
        flat = weights.reshape(len(contents), -1)
        return inputs, flat / flat.sum(1, keepdims=True)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        cast(Any, self.body).save_pretrained(folder)
        (folder / TOKENIZER_FILE).write_bytes(tokenizer_json(self._spec, self._files))
        (folder / OPTIONS_FILE).write_text(json.dumps(self._spec.options, indent=2))


def _mistyped(text: str) -> str:
    """Some characters left out, and some typed twice."""
    draws = torch.rand(len(text))
    times = (draws > _TYPO_RATE).int() + (draws > 1 - _TYPO_RATE).int()
    return "".join(character * n for character, n in zip(text, times.tolist(), strict=True))
