"""For each level, whichever of feature and decision fusion has the better average precision."""

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Strategy
from thali.fusion.strategies.pair import Pair
from thali_schema.words import LEVELS


class PerLevel(Pair):
    def __init__(self, features: Strategy, decisions: Strategy) -> None:
        super().__init__(features, decisions)
        self.by_features = nn.Buffer(torch.zeros(len(LEVELS), dtype=torch.bool))

    def choose(self, features: Tensor, decisions: Tensor, ranks: Tensor) -> None:
        from sklearn.metrics import average_precision_score as precision

        for rank in torch.unique(ranks):
            labelled = (ranks == rank).numpy()
            self.by_features[rank] = bool(
                precision(labelled, features[:, rank]) > precision(labelled, decisions[:, rank])
            )

    def join(self, features: Tensor, decisions: Tensor) -> Tensor:
        return features.where(self.by_features, decisions)
