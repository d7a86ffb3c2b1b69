"""The training report, which is stored with a model. Every figure in it is out of fold."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from sklearn.metrics import average_precision_score

from thali.domain.evidence import Floats
from thali.domain.modalities import KINDS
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

if TYPE_CHECKING:  # these import torch, which showing a report does not need
    from thali.fusion.trained.prior import Prior
    from thali.training.fusion.features import Features

REPORT_FILE = "report.json"
_MOSTLY_CORRECTIONS = 0.3  # fewer than this share of the labels agree with the default model
_FEWEST_FOR_PRECISION = 5  # with fewer labels, scores reveal which fold held the level out


class Score(BaseModel):
    count: int
    macro_f1: Figure
    log_loss: float
    critical_recall: float | None
    average_precision: dict[Severity, float | None]


class TrainingReport(BaseModel):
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
    influence: dict[Modality, float]  # the mean over a sample of the complaints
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


def notes_on(
    features: "Features", prior: "Prior", held_out: Predictions, unusable: int
) -> list[str]:
    """What a reader must know before trusting the figures."""
    default, notes = prior.model.name if prior.model else None, []
    if unusable:
        notes.append(f"{unusable:,} labelled complaints had nothing that the model can learn from.")
    if prior.followed:
        notes.append(f"The model builds on {default}, and keeps its thresholds and its doubts.")
        agree = DecisionRule().rank(features.inputs.prior.numpy()) == held_out.truth
        if agree.mean() < _MOSTLY_CORRECTIONS:
            notes.append(
                f"Most labels correct {default}, so the figures show the hard cases only. "
                "Label some complaints at random to learn how either model does on the rest."
            )
    for level in LEVELS:
        count = int((held_out.truth == level.rank).sum())
        if default and level in features.coverage.scarce:
            notes.append(
                f"With {count} labels of '{level}', the model never gives that level "
                f"a lower chance of being reached than {default} does."
            )
        elif not count and not prior.followed:
            notes.append(f"No label is '{level}', so the model will hardly ever give that level.")
    for modality, width in features.coverage.width_of.items():
        if not width and modality is not Modality.METADATA:
            parts = KINDS[modality].plural
            fate = f"{default} judges them" if default else "they send a complaint to review"
            notes.append(f"Too few labelled complaints have {parts} to learn: {fate}.")
    return notes
