"""The opening of the training report: in plain words, whether the training helped."""

import numpy as np

from thali.training.evaluation.comparison import paired_figures
from thali.training.evaluation.metrics import Predictions
from thali_schema.words import Severity


def plain_verdict(own: Predictions, default: tuple[str, Predictions] | None) -> str:
    """Compares with the default model's answers, or else with giving the commonest level."""
    commonest = np.full(len(own), np.bincount(own.truth).argmax())
    guesses = Predictions(own.truth, commonest, own.probabilities, own.review)
    rival, theirs = default or ("always giving the commonest level", guesses)
    macro_f1 = paired_figures(theirs, own)["macro-F1"]
    critical = own.truth == Severity.CRITICAL.rank
    right, right_before = own.ranks == own.truth, theirs.ranks == own.truth
    found, found_before = right[critical].sum(), right_before[critical].sum()
    standing = "not clearly better than"
    if macro_f1.is_clearly_lower:
        standing = "worse than"
    elif macro_f1.difference.interval[0] > 0:
        standing = "better than"
    warning = ""
    if default and found < found_before:
        warning = (
            f", {'but' if standing == 'better than' else 'and'} misses more critical complaints"
        )
    if right.mean() < 0.5:
        warning += ". It is wrong more often than right"
    counts = f"{right.sum():,} of {len(own):,} right, against {right_before.sum():,}"
    recall = "No label is critical."
    if critical.any():
        recall = (
            f"Of {critical.sum():,} critical ones it finds {found:,}, against {found_before:,}."
        )
    return (
        f"The new model is {standing} {rival}{warning}. "
        f"On labels that it had not learnt from, it gets {counts}. {recall}"
    )
