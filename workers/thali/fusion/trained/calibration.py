"""Turns logits into honest probabilities, separately for each set of present modalities."""

import torch
from torch import Tensor, nn

from thali_schema.words import LEVELS, Modality

SETS = 2 ** len(Modality)
_LEAST_CHANCE = 1e-3  # so that labels can overturn an answer that the default model is sure of


def set_numbers(present: Tensor) -> Tensor:
    """A bit per modality."""
    return (present << torch.arange(len(Modality))).sum(-1)


def members(number: int) -> Tensor:
    return (number >> torch.arange(len(Modality))) % 2 == 1


def start_logits(start: Tensor) -> Tensor:
    """A row of zeros, which is no opinion, favours no level."""
    return (start + _LEAST_CHANCE).log()


class Calibration(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Buffer(torch.ones(SETS, 1))
        self.bias = nn.Buffer(torch.zeros(SETS, len(LEVELS)))
        # The weight of the default model's answer: near 1 until the labels say otherwise.
        self.trust = nn.Buffer(torch.zeros(SETS, 1))

    def forward(self, logits: Tensor, present: Tensor, start: Tensor | None = None) -> Tensor:
        """Log-probabilities."""
        sets = set_numbers(present)
        adjusted = self.scale[sets] * logits + self.bias[sets]
        if start is not None:
            adjusted = adjusted + self.trust[sets] * start_logits(start)
        return adjusted.log_softmax(-1)
