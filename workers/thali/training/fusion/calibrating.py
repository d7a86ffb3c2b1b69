"""Fits the calibration and the decision rule to out-of-fold answers."""

from itertools import product
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from torch import Tensor

from thali.domain.evidence import Floats
from thali.fusion.decision import DecisionRule, at_least
from thali.fusion.trained.network import Calibration, prior_logits, subset_numbers
from thali.fusion.trained.rule import SURELY_CRITICAL, TrainedRule
from thali_schema.words import LEVELS

# The mean and spread that regularise each weight: the scale of the strategy's logits, the trust in
# the prior, the officers' tendency to label its mistakes, and each level's bias.
Regulariser: TypeAlias = tuple[tuple[float, float], ...]
CORRECTING_PRIOR = ((1, 0.1), (1, 0.05), (0, 3), *[(0, 0.05)] * len(LEVELS))
FOLLOWING_PRIOR = ((0, 0.2), (1, 0.1), (0, 3), *[(0, 0.05)] * len(LEVELS))
FROM_PRIOR = ((0, 0.5), (1, 0.25), (0, 3), *[(0, 1)] * len(LEVELS))
FROM_SCRATCH = ((1, 1), (0, 1), (0, 1), *[(0, 1)] * len(LEVELS))
Doubles: TypeAlias = NDArray[np.float64]
_THRESHOLDS = np.arange(0.2, 0.81, 0.025).round(3)
_LEVEL_WEIGHTS = (0.4, 0.55, 0.75, 1.0, 1.35, 1.8, 2.5)
# Thresholds err less far, so weights must gain this much expected macro-F1, and this many
# complaints' worth of it.
_CLEAR_GAIN, _CLEAR_COMPLAINTS = 0.003, 3
_FEWEST_OF_A_SUBSET = 10


def fit_calibration(
    logits: Tensor, present: Tensor, ranks: Tensor, prior: Tensor, regulariser: Regulariser
) -> tuple[Calibration, Tensor]:
    """Also gives each row's log loss.

    People label the complaints that the default model got wrong more readily than the rest. One
    term absorbs that bias and is then dropped, so corrections do not teach that it always errs.
    """
    calibration = Calibration(present.shape[1])
    means, spreads = np.array(regulariser, np.float64).T
    answers = (prior == prior.amax(1, keepdim=True)).float()
    levels = torch.eye(len(LEVELS))[:, None].expand(-1, len(logits), -1)
    terms = torch.stack((logits, prior_logits(prior), -answers, *levels), -1).double().numpy()
    losses = torch.zeros(len(logits))
    subsets = subset_numbers(present).numpy()
    for number in range(1, len(calibration.scale)):
        rows = np.flatnonzero(subsets == number)
        weights, own = _fit_weights(terms[rows], ranks.numpy()[rows], means, spreads)
        calibration.scale[number], calibration.trust[number] = weights[:2].tolist()
        calibration.bias[number] = torch.from_numpy(weights[3:])
        losses[rows] = torch.from_numpy(own).float()
    return calibration, losses


def _fit_weights(
    terms: Doubles, ranks: NDArray[np.intp], means: Doubles, spreads: Doubles
) -> tuple[Doubles, Doubles]:
    """Weights for `terms` (rows × levels × terms), the first three positive, and the losses."""
    flat, labelled = terms.reshape(-1, len(means)), (np.arange(len(ranks)), ranks)
    labelled_terms = terms[labelled].sum(0)

    def log_chances(weights: Doubles) -> Doubles:
        found: Doubles = log_softmax((flat @ weights).reshape(-1, len(LEVELS)), 1)
        return found

    def objective(weights: Doubles) -> tuple[float, Doubles]:
        logs, strayed = log_chances(weights), (weights - means) / spreads
        slope = np.exp(logs).ravel() @ flat - labelled_terms + strayed / spreads
        return (strayed @ strayed / 2 - logs[labelled].sum()) / len(ranks), slope / len(ranks)

    bounds = [(0, None)] * 3 + [(None, None)] * len(LEVELS)
    weights = means
    if len(ranks) >= _FEWEST_OF_A_SUBSET:
        weights = minimize(objective, means, jac=True, bounds=bounds, tol=1e-6).x
    return weights, -log_chances(weights)[labelled]


def fit_rule(probabilities: Floats, truth: NDArray[np.intp]) -> TrainedRule:
    """The rule with the best expected macro-F1, given calibrated probabilities.

    The labels in `truth` can only veto the weights, so the rule cannot overfit them.
    """

    def score(rule: TrainedRule, levels: Floats) -> float:
        given = np.eye(len(LEVELS))[rule.rank(answered)].T @ levels
        return float(_macro_f1(given[None])[0])

    rows = probabilities.any(1)
    answered, labelled = probabilities[rows], np.eye(len(LEVELS), dtype=np.float32)[truth[rows]]
    by_thresholds = TrainedRule(thresholds=_best_thresholds(answered))
    choices = product((1.0,), *[_LEVEL_WEIGHTS] * 3)
    weighted = (by_thresholds.model_copy(update={"weights": weights}) for weights in choices)
    best = max(weighted, key=lambda rule: score(rule, answered))
    expected, found = (score(best, x) - score(by_thresholds, x) for x in (answered, labelled))
    margin = max(_CLEAR_GAIN, _CLEAR_COMPLAINTS / (len(answered) + 1))
    return best if expected > margin and found > 0 else by_thresholds


def _macro_f1(confusions: Doubles) -> Doubles:
    """One for each matrix of levels given × true levels."""
    sizes = confusions.sum(2) + confusions.sum(1) + 1e-9
    scores: Doubles = (2 * confusions.diagonal(0, 1, 2) / sizes).mean(1)
    return scores


def _best_thresholds(probabilities: Floats) -> tuple[float, float, float]:
    # Complaints by the highest threshold that they pass, for each of the three levels.
    passed = np.searchsorted(_THRESHOLDS, at_least(probabilities)[:, 1:], "right")
    cells = np.zeros((len(_THRESHOLDS) + 1,) * 3 + (len(LEVELS),))
    np.add.at(cells, tuple(passed.T), probabilities)
    below = cells.cumsum(0).cumsum(1).cumsum(2)
    total = below[-1, -1, -1]
    critical = np.flatnonzero(_THRESHOLDS <= SURELY_CRITICAL)
    every = range(len(_THRESHOLDS))
    first, second, third = np.array(list(product(every, every, critical))).T
    milder = below[first, second, third], below[-1, second, third], below[-1, -1, third]
    # The expected confusion matrix for each choice of thresholds.
    given = np.diff(np.stack(np.broadcast_arrays(0 * total, *milder, total), 1), axis=1)
    choices = _THRESHOLDS[np.stack((first, second, third), 1)]
    # Where the data leaves a threshold open, it stays near the default's.
    strayed = np.abs(choices - DecisionRule().thresholds).sum(1)
    medium, high, gravest = choices[(_macro_f1(given) - 5e-4 * strayed).argmax()].tolist()
    return medium, high, gravest
