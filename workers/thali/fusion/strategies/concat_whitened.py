"""Concatenation after PCA whitening: each modality gets as many directions, all equally strong."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Inputs
from thali.fusion.strategies.concat import Concat

_DIRECTIONS = 96
_ROWS_PER_DIRECTION = 6  # the directions beyond that would be noise


class ConcatWhitened(Concat):
    feature_dropout = 0.0  # whitening would blow its noise up
    rate = 6e-3

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__([min(width, _DIRECTIONS) for width in widths])
        self.axes = nn.ParameterList(
            nn.Parameter(torch.zeros(width, min(width, _DIRECTIONS)), requires_grad=False)
            for width in widths
        )

    def prepare(self, inputs: Inputs, ranks: Tensor) -> None:
        for vectors, present, axes in zip(inputs.vectors, inputs.present.T, self.axes, strict=True):
            seen = vectors[present]
            if count := min(axes.shape[1], len(seen) // _ROWS_PER_DIRECTION):
                _, strengths, directions = torch.pca_lowrank(seen, count)
                spreads = strengths / len(seen) ** 0.5
                axes[:, :count] = directions / (spreads + 0.01 * spreads[0] + 1e-6)

    def pieces(self, inputs: Inputs) -> list[Tensor]:
        return [v @ axes for v, axes in zip(inputs.masked_vectors(), self.axes, strict=True)]
