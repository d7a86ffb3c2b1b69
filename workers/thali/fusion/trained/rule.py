"""How a trained model turns probabilities into a level."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from thali.domain.evidence import Floats
from thali.fusion.decision import DecisionRule
from thali_schema.words import Severity

SURELY_CRITICAL = 0.5  # what is more likely critical than not is always called so


class TrainedRule(DecisionRule):
    """By thresholds, or with `weights` by the likeliest level after weighting.

    Thresholds settle a doubt between two levels on one that lies between them, which is wrong
    for labels that are classes and not steps of a scale.
    """

    weights: tuple[float, float, float, float] | None = Field(
        None, exclude_if=lambda weights: weights is None
    )

    def rank(self, probabilities: Floats) -> NDArray[np.intp]:
        if self.weights is None:
            return super().rank(probabilities)
        critical = Severity.CRITICAL.rank
        likeliest = (probabilities * self.weights).argmax(-1)
        return np.where(probabilities[..., critical] >= SURELY_CRITICAL, critical, likeliest)
