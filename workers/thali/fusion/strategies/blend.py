"""The geometric mean of a fusion of features and a fusion of decisions, which err differently."""

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Strategy
from thali.fusion.strategies.pair import Pair

_SHARES = (0.5, 0.35, 0.65, 0.2, 0.8)


class Blend(Pair):
    def __init__(self, features: Strategy, decisions: Strategy) -> None:
        super().__init__(features, decisions)
        self.share_of_features = nn.Buffer(torch.tensor(0.5))

    def choose(self, features: Tensor, decisions: Tensor, ranks: Tensor) -> None:
        def loss(share: float) -> float:
            return float(nn.functional.cross_entropy(decisions.lerp(features, share), ranks))

        self.share_of_features.fill_(min(_SHARES, key=loss))

    def join(self, features: Tensor, decisions: Tensor) -> Tensor:
        return decisions.lerp(features, self.share_of_features)
