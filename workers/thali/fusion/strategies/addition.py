"""Each vector is projected to one width and normalised, and the projections are added."""

from collections.abc import Sequence

from torch import Tensor, nn

from thali.fusion.strategies.base import HIDDEN, Inputs, Projections, Strategy, classifier


class Addition(Strategy):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(widths)
        self.project = Projections(widths)
        self.head = classifier()

    def forward(self, inputs: Inputs) -> Tensor:
        # Without the normalising, this would be concatenation written differently.
        alike = nn.functional.layer_norm(self.project(inputs), (HIDDEN,))
        count = inputs.present.sum(1, keepdim=True).clamp(min=1)
        logits: Tensor = self.head(alike.sum(1) / count)
        return logits
