"""The default model's answer, moved only near the labelled complaints that it got wrong."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Inputs, Strategy
from thali.fusion.trained.kernel import Kernel
from thali_schema.words import LEVELS

_REMEMBERED = 512
_SHARPNESS = 1.5
_NOISE = 0.5
_REACH = 4.0  # in logits: the most that a level is moved by


class Corrections(Strategy):
    """Gives the change to the default's logits. Sharing a district makes no two reports alike."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(widths)
        *content, _metadata = widths
        self.kernels = nn.ModuleList(Kernel(width, _REMEMBERED, _SHARPNESS) for width in content)

    def prepare(self, inputs: Inputs, ranks: Tensor) -> None:
        misses = nn.functional.one_hot(ranks, len(LEVELS)) - inputs.start
        shares = misses / inputs.present[:, :-1].sum(1, keepdim=True)
        for m, kernel in enumerate(self.kernels):
            assert isinstance(kernel, Kernel)
            rows = (inputs.present[:, m] & inputs.start.any(1)).nonzero()[-_REMEMBERED:, 0]
            count, vectors = len(rows), inputs.vectors[m][rows]
            kernel.centres[:count] = vectors
            alike = kernel.nearness(vectors)[:, :count] + _NOISE * torch.eye(count)
            kernel.weights[:count] = _REACH * torch.linalg.solve(alike, shares[rows])

    def forward(self, inputs: Inputs) -> Tensor:
        vectors, present = inputs.masked_vectors(), inputs.present
        moves = [kernel(vectors[m]) * present[:, [m]] for m, kernel in enumerate(self.kernels)]
        return torch.stack(moves).sum(0)
