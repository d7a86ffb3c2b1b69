"""How good a set of predictions is, with 95% intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from thali.domain.evidence import Floats
from thali_schema.words import LEVELS, Severity

NO_LEVEL = len(LEVELS)
"""The rank of a complaint that the model gave no level. It counts as a miss."""

Weights: TypeAlias = NDArray[np.intp]
"""How often each complaint counts: once, or as often as a bootstrap drew it."""

_RESAMPLES = 500
_CALIBRATION_BINS = 10
_Z = 1.96


def level_of(rank: int) -> Severity | None:
    return None if rank == NO_LEVEL else LEVELS[rank]


@dataclass(frozen=True, slots=True)
class Predictions:
    truth: NDArray[np.intp]
    ranks: NDArray[np.intp]
    probabilities: Floats  # zeros where there is no level
    review: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.truth)

    def subset(self, rows: Sequence[int]) -> Self:
        at = np.asarray(rows, np.intp)
        return type(self)(self.truth[at], self.ranks[at], self.probabilities[at], self.review[at])


class Figure(BaseModel):
    value: float
    interval: tuple[float, float]


class LevelQuality(BaseModel):
    """A figure is None where no complaint could show it."""

    count: int
    recall: Figure | None
    precision: Figure | None
    average_precision: Figure | None


class CalibrationBin(BaseModel):
    count: int
    confidence: float
    accuracy: float


class Quality(BaseModel):
    count: int
    macro_f1: Figure
    accuracy: Figure
    sent_to_review: Figure
    without_level: int
    buried_critical: int  # given a milder level, and not sent to review either
    calibration_error: Figure | None
    calibration: list[CalibrationBin]
    levels: dict[Severity, LevelQuality]
    confusion: dict[Severity, dict[str, int]]  # label → prediction → count


def measure(predictions: Predictions) -> Quality:
    """Wilson intervals for shares, bootstrap intervals for the rest. Needs one complaint."""
    truth, ranks = predictions.truth, predictions.ranks
    once = np.ones(len(predictions), np.intp)
    counts = confusion(predictions, once)
    missed_critical = (truth == Severity.CRITICAL.rank) & (ranks != truth)
    any_level = bool((ranks != NO_LEVEL).any())
    return Quality(
        count=len(predictions),
        macro_f1=bootstrap(lambda weights: macro_f1(predictions, weights), len(predictions)),
        accuracy=share(truth == ranks),
        sent_to_review=share(predictions.review),
        without_level=int((ranks == NO_LEVEL).sum()),
        buried_critical=int((missed_critical & ~predictions.review).sum()),
        calibration_error=_calibration_figure(predictions) if any_level else None,
        calibration=[
            CalibrationBin(count=count, confidence=stated / count, accuracy=right / count)
            for count, stated, right in zip(*_calibration_sums(predictions, once), strict=True)
            if count
        ],
        levels={level: _level_quality(predictions, level.rank) for level in LEVELS},
        confusion={
            level: dict(zip([*LEVELS, "none"], map(int, row), strict=True))
            for level, row in zip(LEVELS, counts, strict=True)
        },
    )


def confusion(predictions: Predictions, weights: Weights) -> NDArray[np.float64]:
    """A row per label and a column per prediction, with a last column for no level."""
    cells = predictions.truth * (NO_LEVEL + 1) + predictions.ranks
    counts = np.bincount(cells, weights, len(LEVELS) * (NO_LEVEL + 1))
    return counts.reshape(len(LEVELS), -1).astype(np.float64)


def macro_f1(predictions: Predictions, weights: Weights) -> float:
    """The mean over the levels that occur among the labels."""
    counts = confusion(predictions, weights)
    labelled, given = counts.sum(1), counts.sum(0)[:NO_LEVEL]
    occurs = labelled > 0
    return float((2 * counts.diagonal()[occurs] / (labelled + given)[occurs]).mean())


def share(hits: NDArray[np.bool_]) -> Figure:
    """Unlike a bootstrap, Wilson's interval does not claim certainty after ten hits in ten."""
    value, slack = float(hits.mean()), _Z**2 / len(hits)
    centre = (value + slack / 2) / (1 + slack)
    reach = (slack * value * (1 - value) + slack**2 / 4) ** 0.5 / (1 + slack)
    return Figure(value=value, interval=(max(0, centre - reach), min(1, centre + reach)))


def bootstrap(statistic: Callable[[Weights], float], count: int) -> Figure:
    """Seeded. Give it the difference between two models' figures for a paired comparison."""
    chance = np.random.default_rng(0)
    draws = (chance.integers(count, size=count) for _ in range(_RESAMPLES))
    values = [statistic(np.bincount(drawn, minlength=count)) for drawn in draws]
    low, high = np.nanquantile(values, (0.025, 0.975))
    return Figure(value=statistic(np.ones(count, np.intp)), interval=(low, high))


def _level_quality(predictions: Predictions, rank: int) -> LevelQuality:
    labelled, given = predictions.truth == rank, predictions.ranks == rank
    order = np.argsort(-predictions.probabilities[:, rank])
    last_of_ties = np.diff(predictions.probabilities[order, rank], append=-1) != 0

    def average_precision(weights: Weights) -> float:
        found = (weights * labelled)[order].cumsum()[last_of_ties]
        read = np.maximum(weights[order].cumsum()[last_of_ties], 1)
        area = np.diff(found, prepend=0) @ (found / read)
        return float(area / found[-1] if found[-1] else np.nan)

    return LevelQuality(
        count=int(labelled.sum()),
        recall=share(given[labelled]) if labelled.any() else None,
        precision=share(labelled[given]) if given.any() else None,
        average_precision=bootstrap(average_precision, len(order)) if labelled.any() else None,
    )


def _calibration_sums(predictions: Predictions, weights: Weights) -> NDArray[np.float64]:
    """For each band of confidence in the likeliest level: complaints, confidence and hits."""
    confidence = predictions.probabilities.max(1)
    right = predictions.probabilities.argmax(1) == predictions.truth
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
    counted = weights * (predictions.ranks != NO_LEVEL)
    sums = [np.bincount(bins, counted * each, _CALIBRATION_BINS) for each in (1, confidence, right)]
    return np.array(sums, np.float64)


def _calibration_figure(predictions: Predictions) -> Figure:
    def error(weights: Weights) -> float:
        count, stated, right = _calibration_sums(predictions, weights)
        return float(np.abs(stated - right).sum() / count.sum() if count.any() else np.nan)

    return bootstrap(error, len(predictions))
