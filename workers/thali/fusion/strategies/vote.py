"""Each modality votes for its likeliest level. Their probabilities only break ties."""

from torch import Tensor, nn

from thali.fusion.strategies.base import Inputs, Strategy

_TIE_BREAK = 0.3  # for three modalities together, less than one vote


class Vote(Strategy):
    fuses_features = False

    def forward(self, inputs: Inputs) -> Tensor:
        chances = inputs.masked_chances()
        votes = nn.functional.one_hot(chances.argmax(-1), chances.shape[-1])
        return (votes * inputs.present[..., None] + _TIE_BREAK * chances).sum(1)
