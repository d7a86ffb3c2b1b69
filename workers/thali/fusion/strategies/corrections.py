"""The strategy for few labels: the default model's answer, moved only near its known mistakes."""

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Strategy
from thali.fusion.trained.inputs import Inputs, Widths
from thali.fusion.trained.modality_head import Kernel
from thali_schema.words import LEVELS, Modality

_REMEMBERED = 512  # labelled complaints
_SHARPNESS = 1.5
_RIDGE = 0.5
_REACH = 4.0  # in logits: the most that a level is moved by


class Corrections(Strategy):
    """Ignores the metadata, because sharing a district does not make two complaints alike."""

    corrects_prior = True

    def __init__(self, widths: Widths) -> None:
        super().__init__(widths)
        read = [modality for modality in widths if modality is not Modality.METADATA]
        self._kernel_of = {m: Kernel(widths[m], _REMEMBERED, _SHARPNESS) for m in read}
        self.kernels = nn.ModuleList(self._kernel_of.values())

    def prepare(self, inputs: Inputs, ranks: Tensor) -> None:
        errors = nn.functional.one_hot(ranks, len(LEVELS)) - inputs.prior
        shares = errors / inputs.only(self._kernel_of).present.sum(1, keepdim=True)
        for modality, kernel in self._kernel_of.items():
            rows = (inputs[modality].present & inputs.prior.any(1)).nonzero()[-_REMEMBERED:, 0]
            count, vectors = len(rows), inputs[modality].vectors[rows]
            kernel.centres[:count] = vectors
            alike = kernel.nearness(vectors)[:, :count] + _RIDGE * torch.eye(count)
            kernel.weights[:count] = _REACH * torch.linalg.solve(alike, shares[rows])

    def forward(self, inputs: Inputs) -> Tensor:
        moves = [inputs[m].masked(k(inputs[m].vectors)) for m, k in self._kernel_of.items()]
        return torch.stack(moves).sum(0)
