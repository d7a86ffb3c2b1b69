"""The metadata scales and shifts the photo's and the text's features (FiLM)."""

from collections.abc import Sequence

from torch import Tensor, nn

from thali.fusion.strategies.base import HIDDEN, Inputs, Projections, Strategy, classifier


class Conditioned(Strategy):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(widths)
        self.project = Projections(widths)
        self.scales = nn.Linear(HIDDEN, 2 * HIDDEN, bias=False)
        self.head = classifier()

    def forward(self, inputs: Inputs) -> Tensor:
        image, text, metadata = self.project(inputs).unbind(1)
        for_image, for_text = (1 + self.scales(metadata).tanh()).chunk(2, 1)
        logits: Tensor = self.head(image * for_image + text * for_text + metadata)
        return logits
