"""From a transformer's token states to the text network's output."""

import torch
from torch import Tensor, nn


class PooledTransformer(nn.Module):
    """Gives a row for each row of pooling weights.

    With a tagger, a row for each tag follows. It holds every token's logit, then zeros.
    """

    def __init__(self, body: nn.Module, tagger: nn.Linear | None = None) -> None:
        super().__init__()
        self.body, self.tagger = body, tagger

    def forward(self, ids: Tensor, mask: Tensor, weights: Tensor) -> Tensor:
        states = self.body(input_ids=ids, attention_mask=mask)[0]
        pooled = weights.bmm(states)
        if self.tagger is None:
            return pooled
        logits = (self.tagger(states) * mask[..., None]).transpose(1, 2)
        padded = nn.functional.pad(logits, (0, states.shape[2] - states.shape[1]))
        return torch.cat([pooled, padded], 1)
