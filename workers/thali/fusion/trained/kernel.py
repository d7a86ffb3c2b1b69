"""Scores a vector by its nearness to a few hundred centres (an RBF kernel)."""

import torch
from torch import Tensor, nn

from thali_schema.words import LEVELS


class Kernel(nn.Module):
    """For standardised vectors. Far from every centre, the scores fade to zero."""

    def __init__(self, width: int, centres: int, sharpness: float) -> None:
        super().__init__()
        self.centres = nn.Buffer(torch.zeros(centres, width))
        self.weights = nn.Buffer(torch.zeros(centres, len(LEVELS)))
        self._sharpness = sharpness / width

    def nearness(self, vectors: Tensor) -> Tensor:
        lengths = vectors.square().sum(1, keepdim=True) + self.centres.square().sum(1)
        distances = torch.addmm(lengths, vectors, self.centres.T, alpha=-2)
        # Bounded, because arithmetic on the tiniest floats is a hundred times slower.
        return (-self._sharpness * distances).clamp(-30, 0).exp()

    def forward(self, vectors: Tensor) -> Tensor:
        return self.nearness(vectors) @ self.weights
