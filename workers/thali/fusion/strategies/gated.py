"""A gate that sees all the modalities decides, feature by feature, how much of each passes."""

from collections.abc import Sequence

from torch import Tensor, nn

from thali.fusion.strategies.base import HIDDEN, Inputs, Projections, Strategy, classifier


class Gated(Strategy):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(widths)
        self.project = Projections(widths)
        self.gate = nn.Linear(len(widths) * HIDDEN, len(widths) * HIDDEN)
        self.head = classifier()

    def forward(self, inputs: Inputs) -> Tensor:
        projected = self.project(inputs)
        gates = self.gate(projected.flatten(1)).sigmoid().view_as(projected)
        logits: Tensor = self.head((gates * projected).sum(1))
        return logits
