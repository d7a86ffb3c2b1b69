"""Strategies that combine the opinions of the modalities' own heads (late fusion)."""

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Strategy
from thali.fusion.trained.inputs import Inputs, Widths, fuse_by_noisy_or
from thali_schema.words import LEVELS

_TIE_BREAK = 0.9  # for all modalities together, so it never outweighs a vote


class DecisionFusion(Strategy):
    fuses_features = False


class Average(DecisionFusion):
    """The mean of the modalities' probabilities."""

    def forward(self, inputs: Inputs) -> Tensor:
        return _as_logits(inputs.masked_probabilities().sum(1))


class Vote(DecisionFusion):
    """Each modality votes for its likeliest level. Their probabilities only break ties."""

    def forward(self, inputs: Inputs) -> Tensor:
        chances = inputs.masked_probabilities()
        votes = nn.functional.one_hot(chances.argmax(-1), len(LEVELS))
        return (votes * inputs.present[..., None] + _TIE_BREAK / len(inputs) * chances).sum(1)


class NoisyOr(DecisionFusion):
    """The default model's rule: a level is reached if any modality says so."""

    def forward(self, inputs: Inputs) -> Tensor:
        return _as_logits(fuse_by_noisy_or(inputs.masked_probabilities().unbind(1)))


class Stacking(DecisionFusion):
    """A learnt combination of the opinions. Untrained, it multiplies them."""

    learning_rate = 0.02
    weight_decay = 0.3

    def __init__(self, widths: Widths) -> None:
        super().__init__(widths)
        modalities, levels = len(widths), len(LEVELS)
        # An opinion counts for less when another modality is there to say the same.
        self.trust = nn.Parameter(torch.zeros(modalities, modalities))
        self.mixing = nn.Parameter(torch.zeros(modalities * levels, levels))
        self.bias = nn.Parameter(torch.zeros(modalities, levels))

    def forward(self, inputs: Inputs) -> Tensor:
        present = inputs.present.float()
        opinions = inputs.opinions.where(inputs.present[..., None], 0)
        centred = opinions - opinions.mean(-1, keepdim=True)
        weighed = centred * (present @ self.trust).exp()[..., None]
        return weighed.sum(1) + weighed.flatten(1) @ self.mixing + present @ self.bias


def _as_logits(weights: Tensor) -> Tensor:
    """`weights` are proportional to the levels' probabilities."""
    floored = weights + 1e-4
    return (floored / floored.sum(-1, keepdim=True)).log()
