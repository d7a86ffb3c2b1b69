"""Turns logits into calibrated probabilities, separately for each subset of present modalities."""

import torch
from torch import Tensor, nn

from thali_schema.words import LEVELS

_LEAST_CHANCE = 1e-3  # so that labels can overturn an answer that the default model is sure of


def subset_numbers(present: Tensor) -> Tensor:
    """Numbers each complaint's subset of modalities: a bit for each, in the model's order."""
    return (present << torch.arange(present.shape[-1])).sum(-1)


def prior_logits(prior: Tensor) -> Tensor:
    """A row of zeros, which is no opinion, favours no level."""
    return (prior + _LEAST_CHANCE).log()


class Calibration(nn.Module):
    def __init__(self, modalities: int) -> None:
        super().__init__()
        self.scale = nn.Buffer(torch.ones(2**modalities, 1))
        self.bias = nn.Buffer(torch.zeros(2**modalities, len(LEVELS)))
        self.trust = nn.Buffer(torch.zeros(2**modalities, 1))  # the weight of the prior's answer

    def forward(self, logits: Tensor, present: Tensor, prior: Tensor | None = None) -> Tensor:
        """Gives log-probabilities."""
        subsets = subset_numbers(present)
        adjusted = self.scale[subsets] * logits + self.bias[subsets]
        if prior is not None:
            adjusted = adjusted + self.trust[subsets] * prior_logits(prior)
        return adjusted.log_softmax(-1)
