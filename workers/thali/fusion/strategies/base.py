"""The one signature of every strategy, and the layers that several share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

from thali.fusion.decision import noisy_or
from thali_schema.words import LEVELS

HIDDEN = 96


@dataclass(frozen=True, slots=True)
class Inputs:
    """A batch, with the modalities in the order of `Modality`.

    Where `present` is false, the rest may hold anything.
    """

    vectors: Sequence[Tensor]  # per modality, complaints × width, standardised
    opinions: Tensor  # complaints × modalities × levels: each modality's own log-probabilities
    present: Tensor  # complaints × modalities
    priors: Tensor  # like the opinions: the default model's probabilities, or zeros for none

    def __len__(self) -> int:
        return len(self.present)

    def rows(self, rows: Tensor) -> Self:
        vectors = [v[rows] for v in self.vectors]
        return type(self)(vectors, self.opinions[rows], self.present[rows], self.priors[rows])

    @property
    def start(self) -> Tensor:
        """The default model's answer, or zeros."""
        return any_says(self.priors.where(self.present[..., None], 0))

    def only(self, kept: Tensor) -> Self:
        return replace(self, present=self.present & kept)

    def masked_vectors(self) -> list[Tensor]:
        """Zero, which is the average vector, stands for a missing one."""
        return [v.where(self.present[:, [m]], 0) for m, v in enumerate(self.vectors)]

    def masked_chances(self) -> Tensor:
        """The opinions as probabilities, all zero for a missing modality."""
        return self.opinions.exp().where(self.present[..., None], 0)


class Strategy(nn.Module):
    """Gives a logit per level. A missing modality has no effect on it."""

    fuses_features: ClassVar[bool] = True
    """Else it fuses decisions: it reads the opinions, and not the vectors."""
    rate: ClassVar[float] = 3e-3
    decay: ClassVar[float] = 1.0
    feature_dropout: ClassVar[float] = 0.3

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()

    def prepare(self, inputs: Inputs, ranks: Tensor) -> None:
        """Set what follows from the training data without gradients."""

    def forward(self, inputs: Inputs) -> Tensor:
        raise NotImplementedError


class Projections(nn.Module):
    """Brings every modality to one width: complaints × modalities × `HIDDEN`, zero if missing."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(width, HIDDEN) for width in widths)

    def forward(self, inputs: Inputs) -> Tensor:
        each = [layer(v) for layer, v in zip(self.layers, inputs.masked_vectors(), strict=True)]
        return torch.stack(each, 1) * inputs.present[..., None]


def classifier() -> nn.Sequential:
    return nn.Sequential(nn.GELU(), nn.Dropout(0.3), nn.Linear(HIDDEN, len(LEVELS)))


def any_says(chances: Tensor) -> Tensor:
    """The noisy-or of each complaint's opinions, among which a row of zeros has no say."""
    return torch.from_numpy(noisy_or(chances.numpy().swapaxes(0, 1)))


def as_logits(weights: Tensor) -> Tensor:
    """From anything in proportion to the levels' chances."""
    floored = weights + 1e-4
    return (floored / floored.sum(-1, keepdim=True)).log()
