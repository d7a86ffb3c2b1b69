"""A batch of complaints as the tensors that a trained model reads, keyed by modality."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
import torch
from torch import Tensor

from thali.domain.evidence import Embedding, Evidence, Floats
from thali.fusion.decision import Opinions, noisy_or
from thali.fusion.languages import main_script
from thali_schema.words import LEVELS, Modality

Widths: TypeAlias = Mapping[Modality, int]
"""The length of each modality's vector, in the model's order."""


@dataclass(frozen=True, slots=True)
class ModalityInputs:
    """A row per complaint. Where `present` is false, the other tensors may hold anything."""

    present: Tensor
    vectors: Tensor
    opinion: Tensor  # log-probabilities, from this modality's own head
    prior: Tensor  # the default model's probabilities from this modality; zeros if it has none
    stands: Tensor  # the part is evidence by itself, and not only context for the others

    def rows(self, at: Tensor) -> Self:
        tensors = self.present, self.vectors, self.opinion, self.prior, self.stands
        return type(self)(*(tensor[at] for tensor in tensors))

    def missing(self) -> Self:
        return replace(self, present=torch.zeros_like(self.present))

    def masked(self, values: Tensor) -> Tensor:
        return values.where(self.present[:, None], 0)


class Inputs(dict[Modality, ModalityInputs]):
    """Has each of a model's modalities, in its order. Stacked tensors follow that order."""

    @property
    def present(self) -> Tensor:
        """Complaints × modalities."""
        return torch.stack([part.present for part in self.values()], 1)

    @property
    def evidence(self) -> Tensor:
        """Complaints × modalities: the parts that are enough for a level."""
        return torch.stack([part.present & part.stands for part in self.values()], 1)

    @property
    def opinions(self) -> Tensor:
        """Complaints × modalities × levels."""
        return torch.stack([part.opinion for part in self.values()], 1)

    @property
    def prior(self) -> Tensor:
        """The default model's answer from all the present modalities, or zeros."""
        return fuse_by_noisy_or([part.masked(part.prior) for part in self.values()])

    def rows(self, at: Tensor) -> Self:
        return type(self)({modality: part.rows(at) for modality, part in self.items()})

    def with_present(self, present: Tensor) -> Self:
        columns = zip(self, present.T, strict=True)
        return type(self)({m: replace(self[m], present=column) for m, column in columns})

    def only(self, kept: Container[Modality]) -> Self:
        """The other modalities are marked as missing."""
        return type(self)({m: part if m in kept else part.missing() for m, part in self.items()})

    def masked_vectors(self) -> list[Tensor]:
        """Zeros stand for a missing vector: once standardised, that is the average one."""
        return [part.masked(part.vectors) for part in self.values()]

    def masked_probabilities(self) -> Tensor:
        """The opinions as probabilities, all zero for a missing modality."""
        return self.opinions.exp().where(self.present[..., None], 0)


def fuse_by_noisy_or(probabilities: Sequence[Tensor]) -> Tensor:
    """Each tensor is complaints × levels. A row of zeros has no effect."""
    return torch.from_numpy(noisy_or(torch.stack(list(probabilities)).numpy()))


def usable(evidence: Evidence, modality: Modality) -> Embedding | None:
    """None for an unreadable photo, a text without a letter, or fields that are all left out."""
    part, text = evidence.embeddings.get(modality), evidence.content.text
    wordless = modality is Modality.TEXT and text and main_script(text) is None
    return part if part and part.vectors.any() and not wordless else None


def pool(batch: Sequence[Evidence], widths: Widths, priors: Sequence[Opinions]) -> Inputs:
    """One vector per complaint and modality. The heads then standardise it and add an opinion."""
    inputs = Inputs()
    for modality, width in widths.items():
        present = np.zeros(len(batch), bool)
        vectors = np.zeros((len(batch), max(width, 1)), np.float32)
        opinion, prior = np.zeros((2, len(batch), len(LEVELS)), np.float32)
        for row, evidence in enumerate(batch):
            if part := usable(evidence, modality):
                present[row] = True
                vectors[row] = _mean(part) if width else 0
            # Even of fields that the model leaves out, the default model's opinion counts.
            if (said := priors[row].get(modality)) and said.probabilities is not None:
                present[row], prior[row] = True, said.probabilities
        arrays = present, vectors, opinion, prior, present
        inputs[modality] = ModalityInputs(*map(torch.from_numpy, arrays))
    return inputs


def _mean(part: Embedding) -> Floats:
    """The mean over photos, or over sentences weighted by their length."""
    if len(part.vectors) == 1:
        return part.vectors.ravel()
    lengths = [end - start + 1 for start, end in part.spans] or [1] * len(part.vectors)
    mean: Floats = np.array(lengths, np.float32) @ part.vectors / sum(lengths)
    return mean
