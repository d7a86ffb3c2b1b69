"""Strategies that join a feature fusion and a decision fusion, which make different mistakes."""

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Strategy, strategy_class
from thali.fusion.trained.calibration import Calibration
from thali.fusion.trained.inputs import Inputs, Widths
from thali_schema.words import LEVELS

_SHARES = (0.5, 0.35, 0.65, 0.2, 0.8)


class Combination(Strategy):
    """Its two parts are trained separately, and calibrated so that their answers compare."""

    def __init__(self, widths: Widths, *parts: str) -> None:
        """`parts` name the feature fusion and then the decision fusion."""
        super().__init__(widths)
        self.parts = nn.ModuleList(strategy_class(name)(widths) for name in parts)
        self.calibrations = nn.ModuleList(Calibration(len(widths)) for _ in parts)

    def choose(self, features: Tensor, decisions: Tensor, ranks: Tensor) -> None:
        """Learn how to join the parts, from their out-of-fold log-probabilities."""

    def join(self, features: Tensor, decisions: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, inputs: Inputs) -> Tensor:
        both = zip(self.parts, self.calibrations, strict=True)
        return self.join(*(calibrate(part(inputs), inputs.present) for part, calibrate in both))


class Blend(Combination):
    """A weighted geometric mean of the two."""

    def __init__(self, widths: Widths, *parts: str) -> None:
        super().__init__(widths, *parts)
        self.share_of_features = nn.Buffer(torch.tensor(0.5))

    def choose(self, features: Tensor, decisions: Tensor, ranks: Tensor) -> None:
        def loss(share: float) -> float:
            return float(nn.functional.cross_entropy(decisions.lerp(features, share), ranks))

        self.share_of_features.fill_(min(_SHARES, key=loss))

    def join(self, features: Tensor, decisions: Tensor) -> Tensor:
        return decisions.lerp(features, self.share_of_features)


class PerLevel(Combination):
    """For each level, whichever of the two has the better average precision."""

    def __init__(self, widths: Widths, *parts: str) -> None:
        super().__init__(widths, *parts)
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
