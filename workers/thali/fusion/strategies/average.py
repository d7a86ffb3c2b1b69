"""The mean of the modalities' probabilities."""

from torch import Tensor

from thali.fusion.strategies.base import Inputs, Strategy, as_logits


class Average(Strategy):
    fuses_features = False

    def forward(self, inputs: Inputs) -> Tensor:
        return as_logits(inputs.masked_chances().sum(1))
