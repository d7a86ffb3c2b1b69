"""From probabilities to a level and a call for review. Levels lie on the last axis."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from thali.evidence import Floats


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


def gravest(opinions: Floats) -> Floats:
    """Fuse rows that are not independent, like sentences: their number adds no alarm."""
    return opinions[0] if len(opinions) == 1 else exactly(at_least(opinions).max(0))


def shares(opinions: Floats, rank: int) -> Floats:
    """Each row's share in a noisy-or's reaching a level. To stay at the lowest takes them all."""
    if len(opinions) == 1:
        return np.ones(1, np.float32)
    pull = 1e-9 - np.log1p(-np.minimum(at_least(opinions)[:, rank], 0.999))
    parts: Floats = pull / pull.sum()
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
