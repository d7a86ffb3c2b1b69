"""The modalities are tokens that attend to each other. Missing ones are masked out."""

from collections.abc import Sequence

from torch import Tensor, nn

from thali.fusion.strategies.base import HIDDEN, Inputs, Projections, Strategy, classifier

_HEADS = 4


class Attention(Strategy):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(widths)
        self.project = Projections(widths)
        self.roles = nn.Linear(HIDDEN, 3 * HIDDEN)
        self.head = classifier()

    def forward(self, inputs: Inputs) -> Tensor:
        tokens, present = self.project(inputs), inputs.present
        roles = self.roles(tokens).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        queries, keys, values = roles
        heard = nn.functional.scaled_dot_product_attention(
            queries, keys, values, present[:, None, None]
        )
        updated = (tokens + heard.transpose(1, 2).flatten(2)) * present[..., None]
        logits: Tensor = self.head(updated.sum(1) / present.sum(1, keepdim=True).clamp(min=1))
        return logits
