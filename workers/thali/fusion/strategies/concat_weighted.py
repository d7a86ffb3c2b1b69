"""Concatenation with a learnt weight per modality, so that a noisy one can be turned down."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Inputs
from thali.fusion.strategies.concat import Concat

_PACE = 4  # three numbers must be able to move as far as whole layers do


class ConcatWeighted(Concat):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(widths)
        self.preferences = nn.Parameter(torch.zeros(len(widths)))

    def pieces(self, inputs: Inputs) -> list[Tensor]:
        weights = (self.preferences * _PACE).softmax(0) * len(self.preferences)
        return [v * weight for v, weight in zip(inputs.masked_vectors(), weights, strict=True)]
