"""Combines two encoders of one modality: their vectors are concatenated, weighted or whitened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from safetensors.numpy import load

from thali.domain.evidence import Content, Embedding, Encoder, FileSource, Floats, completed
from thali_schema.models import EncoderSpec

KIND = "pair"
WHITENING_FILE = "whitening.safetensors"


class PairOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    members: tuple[EncoderSpec, EncoderSpec]
    first_width: int
    weight: float = Field(0.5, gt=0, lt=1)  # the first encoder's share in a cosine similarity


@dataclass(frozen=True, slots=True)
class Combiner:
    weight: float = 0.5
    whitening: dict[str, Floats] | None = None  # "mean" and "axes"

    def __call__(self, first: Floats, second: Floats) -> Floats:
        shares = self.weight**0.5, (1 - self.weight) ** 0.5
        joined = np.hstack([_unit(first) * shares[0], _unit(second) * shares[1]])
        if self.whitening is None:
            return joined
        return _unit((joined - self.whitening["mean"]) @ self.whitening["axes"])


def _unit(rows: Floats) -> Floats:
    scaled: Floats = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
    return scaled


class PairEncoder(Encoder):
    def __init__(
        self, spec: EncoderSpec, files: FileSource, load_member: Callable[[EncoderSpec], Encoder]
    ) -> None:
        options = PairOptions.model_validate(spec.options)
        self._members = [load_member(member) for member in options.members]
        digest = spec.files.get(WHITENING_FILE)
        self._combine = Combiner(options.weight, load(files(digest)) if digest else None)
        self.batch_limit = min(member.batch_limit for member in self._members)

    def encode(self, contents: Sequence[Content]) -> list[Embedding]:
        return completed(self.start(contents))

    def start(self, contents: Sequence[Content]) -> Callable[[], list[Embedding]]:
        firsts, seconds = (member.start(contents) for member in self._members)
        return lambda: [
            replace(first, vectors=self._combine(first.vectors, _aligned(second, first)))
            for first, second in zip(firsts(), seconds(), strict=True)
        ]


def _aligned(second: Embedding, first: Embedding) -> Floats:
    """`second`'s vectors, one for each of `first`'s. Two text encoders may split differently."""
    if not first.spans:
        return second.vectors
    ours, theirs = np.array(first.spans)[:, None], np.array(second.spans)
    overlap = np.minimum(ours[..., 1], theirs[:, 1]) - np.maximum(ours[..., 0], theirs[:, 0])
    aligned: Floats = (overlap.clip(0) + 1e-6).astype(np.float32) @ second.vectors
    return aligned
