"""Fuses opinions, and decides on a level and a review. Levels lie on an array's last axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from thali.domain.evidence import Floats
from thali.domain.reasons import CodedReason
from thali_schema.words import Category, Modality, Severity


@dataclass(frozen=True, slots=True)
class Finding:
    """A violation that a part may report. It is named in the result if it is likely enough."""

    category: Category
    chance: float
    quote: str
    days: int | None = None


@dataclass(frozen=True, slots=True)
class Opinion:
    """What one modality of a complaint says to the default model."""

    probabilities: Floats | None  # mildest level first; None if the part is no evidence
    reason: CodedReason
    doubtful: bool = False
    findings: Sequence[Finding] = ()


Opinions: TypeAlias = dict[Modality, Opinion]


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
    """Fuse each run of rows by its maximum, so that many harmless sentences stay harmless."""
    return exactly(np.maximum.reduceat(at_least(opinions), firsts))


def shares(opinions: Floats, ranks: NDArray[np.intp]) -> Floats:
    """How much each row contributes to a noisy-or's level. All share the lowest level equally.

    `opinions` are rows × complaints × levels; one of zeros is no opinion, and has no share.
    """
    reached = at_least(opinions)[:, np.arange(len(ranks)), ranks]
    pull = (1e-9 - np.log1p(-np.minimum(reached, 0.999))) * opinions.any(-1)
    parts: Floats = pull / np.maximum(pull.sum(0), 1e-9)
    return parts


class DecisionRule(BaseModel):
    """Gives the gravest level that is likely enough, so graver evidence never lowers the level."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # For medium, high and critical. At 0.2, a miss weighs as much as four false alarms.
    thresholds: tuple[float, float, float] = (0.5, 0.4, 0.2)
    least_confidence: float = 0.5
    most_critical_risk: float = 0.1  # above this chance of critical, a milder level is reviewed

    def threshold(self, level: Severity) -> float:
        return (0.0, *self.thresholds)[level.rank]

    def rank(self, probabilities: Floats) -> NDArray[np.intp]:
        likely = at_least(probabilities)[..., 1:] >= self.thresholds
        ranks: NDArray[np.intp] = (likely * (1, 2, 3)).max(-1)
        return ranks

    def in_doubt(self, probabilities: Floats, rank: NDArray[np.intp]) -> NDArray[np.bool_]:
        confidence = (probabilities * np.equal.outer(rank, (0, 1, 2, 3))).sum(-1)
        risky = (rank < 3) & (probabilities[..., 3] > self.most_critical_risk)
        doubt: NDArray[np.bool_] = risky | (confidence < self.least_confidence)
        return doubt
