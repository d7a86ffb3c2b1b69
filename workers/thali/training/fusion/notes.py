"""What a reader of a training report must know before trusting its figures."""

import numpy as np

from thali.domain.evidence import Floats
from thali.domain.modalities import KINDS
from thali.fusion.decision import DecisionRule
from thali.fusion.trained.network import TrainedOptions
from thali.training.evaluation.metrics import Predictions
from thali_schema.words import LEVELS, Modality

_MOSTLY_CORRECTIONS = 0.3  # of the labels agree with the default model


def notes_on(
    options: TrainedOptions, held_out: Predictions, default: Floats, unusable: int
) -> list[str]:
    start, notes = options.start, []
    if unusable:
        notes.append(f"{unusable:,} labelled complaints had nothing that the model can learn from.")
    if start and options.follows_start:
        notes.append(f"The model builds on {start.name}, and keeps its thresholds and its doubts.")
        if np.mean(DecisionRule().rank(default) == held_out.truth) < _MOSTLY_CORRECTIONS:
            notes.append(
                f"Most labels correct {start.name}, so the figures show the hard cases only. "
                "Label some complaints at random to learn how either model does on the rest."
            )
    for level in LEVELS:
        count = int((held_out.truth == level.rank).sum())
        if start and level in options.coverage.scarce:
            notes.append(
                f"With {count} labels of '{level}', the model never gives that level "
                f"a lower chance of being reached than {start.name} does."
            )
        elif not count and not options.follows_start:
            notes.append(f"No label is '{level}', so the model will hardly ever give that level.")
    for modality, width in zip(Modality, options.coverage.widths, strict=True):
        if not width and modality is not Modality.METADATA:
            fate = f"{start.name} judges them" if start else "they send a complaint to review"
            notes.append(
                f"Too few labelled complaints have {KINDS[modality].plural} to learn: {fate}."
            )
    return notes
