"""Strategies that build on other answers: those of two strategies, or the default model's."""

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Strategy, strategy_class
from thali.fusion.trained.centres import anonymous_centres
from thali.fusion.trained.inputs import Inputs, Widths
from thali.fusion.trained.modality_head import Kernel
from thali.fusion.trained.network import Calibration
from thali_schema.words import LEVELS, Modality

_SHARES = (0.5, 0.35, 0.65, 0.2, 0.8)  # that a blend may give to the feature fusion
_CENTRES = 512
_SHARPNESS = 1.5
_RIDGE = 0.1
_REACH = 3.0  # in logits: the most that a level is moved by


class Combination(Strategy):
    """Joins a feature fusion and a decision fusion, which are trained and calibrated apart."""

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


class Corrections(Strategy):
    """For few labels: the default model's answer, moved only near its known mistakes."""

    corrects_prior = True

    def __init__(self, widths: Widths) -> None:
        super().__init__(widths)
        # Sharing a district does not make two complaints alike, so the metadata is ignored.
        read = [modality for modality in widths if modality is not Modality.METADATA]
        self._kernel_of = {m: Kernel(widths[m], _CENTRES, _SHARPNESS) for m in read}
        self.kernels = nn.ModuleList(self._kernel_of.values())

    def prepare(self, inputs: Inputs, ranks: Tensor) -> None:
        errors = nn.functional.one_hot(ranks, len(LEVELS)) - inputs.prior
        shares = errors / inputs.only(self._kernel_of).present.sum(1, keepdim=True)
        for modality, kernel in self._kernel_of.items():
            rows = inputs[modality].present & inputs.prior.any(1)
            if not rows.any():
                continue
            vectors = inputs[modality].vectors[rows]
            kernel.centres[:] = anonymous_centres(vectors, _CENTRES, torch.initial_seed())
            whitening = kernel.whitening()
            features = kernel.nearness(vectors) @ whitening
            gram = features.T @ features + _RIDGE * torch.eye(_CENTRES)
            moves = torch.linalg.solve(gram, features.T @ shares[rows])
            kernel.weights[:] = _REACH * whitening @ moves

    def forward(self, inputs: Inputs) -> Tensor:
        moves = [inputs[m].masked(k(inputs[m].vectors)) for m, k in self._kernel_of.items()]
        return torch.stack(moves).sum(0)
