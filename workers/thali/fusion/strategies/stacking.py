"""A learnt combination of the modalities' opinions, trained on their out-of-fold scores."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Inputs, Strategy
from thali_schema.words import LEVELS


class Stacking(Strategy):
    """Untrained, it multiplies the opinions."""

    fuses_features = False
    rate = 0.02
    decay = 0.3

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(widths)
        modalities, levels = len(widths), len(LEVELS)
        # An opinion counts for less when another modality is there to say the same.
        self.trust = nn.Parameter(torch.zeros(modalities, modalities))
        self.mixing = nn.Parameter(torch.zeros(modalities * levels, levels))
        self.bias = nn.Parameter(torch.zeros(modalities, levels))

    def forward(self, inputs: Inputs) -> Tensor:
        present = inputs.present.float()
        opinions = inputs.opinions.where(inputs.present[..., None], 0)
        centred = opinions - opinions.mean(-1, keepdim=True)
        weighed = centred * (present @ self.trust).exp()[..., None]
        return weighed.sum(1) + weighed.flatten(1) @ self.mixing + present @ self.bias
