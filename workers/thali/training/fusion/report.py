"""What training found out. Every figure is from complaints that the model tested had not seen."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from sklearn.metrics import average_precision_score

from thali.domain.evidence import Floats
from thali.fusion.decision import DecisionRule
from thali.training.evaluation.metrics import (
    NO_LEVEL,
    Figure,
    Predictions,
    Quality,
    bootstrap,
    macro_f1,
)
from thali_schema.words import LEVELS, Modality, Severity

REPORT_FILE = "report.json"
_FEWEST_FOR_PRECISION = 5  # with fewer, which fold held a level out shows in its scores


class Score(BaseModel):
    count: int
    macro_f1: Figure
    log_loss: float
    critical_recall: float | None
    average_precision: dict[Severity, float | None]


class Findings(BaseModel):
    model: str
    encoders: dict[Modality, str]
    labels: dict[Severity, int]
    split: str
    seed: int
    strategy: str
    parts: list[str]
    decision: DecisionRule
    left_out: dict[str, str]  # field → why
    notes: list[str]
    quality: Quality
    strategies: dict[str, Score]
    alone: dict[str, Score]  # each modality's own head, and the default model
    without: dict[Modality, Score]
    metadata_shuffled: Score | None
    influence: dict[Modality, float]  # the mean of results' own
    field_effects: dict[str, float]  # how far the metadata's probabilities move without a field


def predictions(probabilities: Floats, truth: NDArray[np.intp], rule: DecisionRule) -> Predictions:
    ranks, answered = rule.rank(probabilities), probabilities.any(1)
    review = rule.in_doubt(probabilities, ranks)
    return Predictions(truth, np.where(answered, ranks, NO_LEVEL), probabilities, review)


def score(found: Predictions) -> Score:
    labelled = {level: found.truth == level.rank for level in LEVELS}
    critical = found.ranks[labelled[Severity.CRITICAL]] == Severity.CRITICAL.rank
    stated = found.probabilities[np.arange(len(found)), found.truth]
    stated = np.where(found.ranks == NO_LEVEL, 1 / len(LEVELS), stated)
    return Score(
        count=len(found),
        macro_f1=bootstrap(lambda weights: macro_f1(found, weights), len(found)),
        log_loss=-np.log(np.maximum(stated, 1e-6)).mean(),
        critical_recall=critical.mean() if len(critical) else None,
        average_precision={
            level: average_precision_score(rows, found.probabilities[:, level.rank])
            if rows.sum() >= _FEWEST_FOR_PRECISION
            else None
            for level, rows in labelled.items()
        },
    )
