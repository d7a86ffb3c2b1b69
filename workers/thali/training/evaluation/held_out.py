"""A trained model's out-of-fold answer to each complaint that it learnt from."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from thali.domain.place_fields import without_places
from thali.training.data.examples import Example

HELD_OUT_FILE = "held_out.safetensors"


def pack_answers(examples: Sequence[Example], ranks: NDArray[np.intp]) -> bytes:
    marks = np.array(list(map(_mark, examples)), np.int64)
    return save({"complaints": marks, "ranks": ranks.astype(np.uint8)})


def stored_answers(file: bytes, examples: Sequence[Example]) -> list[int | None]:
    """A rank for each example that the model learnt from, and None for the others."""
    tensors = load(file)
    if "complaints" in tensors:
        stored, marks, unclear = tensors["complaints"].tolist(), list(map(_mark, examples)), set()
    else:
        # Earlier releases' marks ignore photos, so one that is shared tells nothing of a photo.
        stored, marks = tensors["marks"].tolist(), list(map(_earlier_mark, examples))
        shared = Counter(stored) | Counter(marks)
        unclear = {n for n, e in enumerate(examples) if e.photo_digests and shared[marks[n]] > 1}
    ranks = dict(zip(stored, tensors["ranks"].tolist(), strict=True))
    return [None if n in unclear else ranks.get(mark) for n, mark in enumerate(marks)]


def _mark(example: Example) -> int:
    """Recognises a complaint, in a file or stored, by a hash of all that a model reads of it."""
    content = example.evidence.content
    fields = sorted((name, str(value)) for name, value in without_places(content.metadata).items())
    words = content.text or ("" if example.photo_digests else example.id)
    return _hashed([words, fields, sorted(set(example.photo_digests))])


def _earlier_mark(example: Example) -> int:
    content = example.evidence.content
    fields = sorted((name, str(value)) for name, value in content.metadata.items())
    return _hashed([content.text or example.id, fields])


def _hashed(described: object) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(described).encode()).digest()[:8], signed=True)
