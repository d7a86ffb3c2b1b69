"""Finds which of the default model's gaps the labels have filled."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from thali.domain.evidence import Evidence
from thali.fusion.decision import Opinions
from thali.fusion.trained.inputs import Inputs
from thali.fusion.trained.screening import gap_of
from thali_schema.words import LEVELS, Modality

_FEWEST_SEEN, _FEWEST_TAUGHT = 10, 20
_LEAST_GAIN = 0.05  # in log loss
_STANDARD_ERRORS = 1.65


def find_gaps(
    batch: Sequence[Evidence],
    opinions: Sequence[Opinions],
    inputs: Inputs,
    ranks: Tensor,
    learnt: Iterable[Modality],
) -> dict[str, bool]:
    """Gives `Coverage.gaps`. `inputs` have the heads' out-of-fold opinions."""
    found = {}
    for modality in learnt:
        rows_of = defaultdict(list)
        for row in inputs[modality].present.nonzero()[:, 0].tolist():
            rows_of[gap_of(modality, batch[row], opinions[row].get(modality))].append(row)
        for gap, rows in rows_of.items():
            if gap and len(rows) >= _FEWEST_SEEN:
                found[gap] = _is_taught(inputs[modality].opinion[rows], ranks[rows])
    return found


def _is_taught(opinions: Tensor, ranks: Tensor) -> bool:
    """Whether the head tells these parts apart, and does not only know their usual level."""
    usual = (torch.bincount(ranks, minlength=len(LEVELS)) / len(ranks)).log()
    gains = opinions[torch.arange(len(ranks)), ranks] - usual[ranks]
    luck = _STANDARD_ERRORS * float(gains.std()) / len(gains) ** 0.5
    return len(gains) >= _FEWEST_TAUGHT and float(gains.mean()) > max(_LEAST_GAIN, luck)
