"""The default model's rule: a level is reached if any modality says so."""

from torch import Tensor

from thali.fusion.strategies.base import Inputs, Strategy, any_says, as_logits


class NoisyOr(Strategy):
    fuses_features = False

    def forward(self, inputs: Inputs) -> Tensor:
        return as_logits(any_says(inputs.masked_chances()))
