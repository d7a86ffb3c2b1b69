"""A trained model's out-of-fold answer to each complaint that it learnt from."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from thali.domain.place_fields import without_places
from thali.domain.text import words_of
from thali.training.data.examples import Example

HELD_OUT_FILE = "held_out.safetensors"


def pack_answers(examples: Sequence[Example], ranks: NDArray[np.intp]) -> bytes:
    marks = np.array(list(map(_marks, examples)), np.int64)
    return save({"complaints": marks, "ranks": ranks.astype(np.uint8)})


def stored_answers(file: bytes, examples: Sequence[Example]) -> list[int | None]:
    """A rank for each example that the model learnt from, or from a copy of. Else None."""
    tensors = load(file)
    ranks = tensors["ranks"].tolist()
    if "complaints" not in tensors:
        return _earlier_answers(tensors["marks"].tolist(), ranks, examples)
    stored = tensors["complaints"].tolist()
    known = {mark: rank for marks, rank in zip(stored, ranks, strict=True) for mark in marks}
    return [known.get(own, known.get(of_copy)) for own, of_copy in map(_marks, examples)]


def _marks(example: Example) -> tuple[int, int]:
    """Hashes that recognise the complaint itself, whatever its fields are now, and a copy of it.

    A copy is the same in all that a model reads, so memorising would answer it just as well.
    """
    content = example.evidence.content
    fields = sorted((name, str(value)) for name, value in without_places(content.metadata).items())
    words = words_of(content.text or "") or content.text or None
    if not (photos := sorted(set(example.photo_digests))) and not words:
        only = _hashed([example.id, fields])  # unrelated forms are often filled in alike
        return only, only
    return _hashed([example.id, words, photos]), _hashed([words, fields, photos])


def _earlier_answers(
    stored: list[int], ranks: list[int], examples: Sequence[Example]
) -> list[int | None]:
    """Earlier releases' marks ignore photos, so one that is shared tells nothing of a photo."""
    known, marks = dict(zip(stored, ranks, strict=True)), list(map(_earlier_mark, examples))
    shared = Counter(stored) | Counter(marks)
    return [
        None if example.photo_digests and shared[mark] > 1 else known.get(mark)
        for example, mark in zip(examples, marks, strict=True)
    ]


def _earlier_mark(example: Example) -> int:
    content = example.evidence.content
    fields = sorted((name, str(value)) for name, value in content.metadata.items())
    return _hashed([content.text or example.id, fields])


def _hashed(described: object) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(described).encode()).digest()[:8], signed=True)
