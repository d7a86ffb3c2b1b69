"""The reference design: the vectors side by side, under a shallow MLP."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import HIDDEN, Inputs, Strategy, classifier


class Concat(Strategy):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(widths)
        self.head = self.new_head(sum(widths) + len(widths))

    def new_head(self, width: int) -> nn.Module:
        return nn.Sequential(nn.Linear(width, HIDDEN), classifier())

    def pieces(self, inputs: Inputs) -> list[Tensor]:
        return inputs.masked_vectors()

    def forward(self, inputs: Inputs) -> Tensor:
        logits: Tensor = self.head(torch.cat([*self.pieces(inputs), inputs.present.float()], 1))
        return logits
