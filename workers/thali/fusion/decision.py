"""From probabilities to a level and a call for review. Levels lie on the last axis."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from thali.domain.evidence import Floats


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    probabilities: Floats = odds / odds.sum(-1, keepdims=True)
    return probabilities


def at_least(probabilities: Floats) -> Floats:
    """The chance that severity reaches each level; the first is 1."""
    reached: Floats = np.minimum(probabilities[..., ::-1].cumsum(-1)[..., ::-1], 1)
    return reached


def exactly(reached: Floats) -> Floats:
    """The inverse of `at_least`."""
    probabilities = reached.copy()
    probabilities[..., :-1] -= reached[..., 1:]
    return np.maximum(probabilities, 0)


def noisy_or(opinions: Floats) -> Floats:
    """Fuse the rows: a level is reached if any says so. No row can lower another."""
    return opinions[0] if len(opinions) == 1 else exactly(1 - (1 - at_least(opinions)).prod(0))


def gravest(opinions: Floats, firsts: Sequence[int]) -> Floats:
    """Fuse each run of dependent rows, like sentences: their number adds no alarm."""
    return exactly(np.maximum.reduceat(at_least(opinions), firsts))


def shares(opinions: Floats, ranks: NDArray[np.intp]) -> Floats:
    """Each row's share in a noisy-or's reaching a level. To stay at the lowest takes them all.

    `opinions` are rows × complaints × levels; one of zeros is no opinion, and has no share.
    """
    reached = at_least(opinions)[:, np.arange(len(ranks)), ranks]
    pull = (1e-9 - np.log1p(-np.minimum(reached, 0.999))) * opinions.any(-1)
    parts: Floats = pull / np.maximum(pull.sum(0), 1e-9)
    return parts


class DecisionRule(BaseModel):
    """Gives the gravest level that is likely enough, so more alarm never means a milder level."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # For medium, high and critical. At 0.2, a miss weighs as much as four false alarms.
    thresholds: tuple[float, float, float] = (0.5, 0.4, 0.2)
    least_confidence: float = 0.5
    most_critical_risk: float = 0.1  # that may pass unreviewed under a milder level

    def rank(self, probabilities: Floats) -> NDArray[np.intp]:
        likely = at_least(probabilities)[..., 1:] >= self.thresholds
        ranks: NDArray[np.intp] = (likely * (1, 2, 3)).max(-1)
        return ranks

    def in_doubt(self, probabilities: Floats, rank: NDArray[np.intp]) -> NDArray[np.bool_]:
        confidence = (probabilities * np.equal.outer(rank, (0, 1, 2, 3))).sum(-1)
        risky = (rank < 3) & (probabilities[..., 3] > self.most_critical_risk)
        doubt: NDArray[np.bool_] = risky | (confidence < self.least_confidence)
        return doubt
