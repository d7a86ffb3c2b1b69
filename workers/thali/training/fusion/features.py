"""Turns labelled complaints into the features that strategies learn from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from thali.domain.errors import BadInput
from thali.fusion.trained.inputs import Inputs, Widths, pool, usable
from thali.fusion.trained.modality_head import ModalityHead
from thali.fusion.trained.options import Coverage
from thali.fusion.trained.prior import Prior
from thali.training.data.examples import Example, label_ranks
from thali.training.data.splits import Split
from thali.training.fusion.modality_heads import MOST_CENTRES, fit_head
from thali_schema.words import Modality, Severity

_FEWEST_EXAMPLES = 10  # with a modality, for it to be learnt
_FEWEST_OF_A_LEVEL = 5
_FEWEST_FACTS = 20


@dataclass(frozen=True, slots=True)
class Features:
    coverage: Coverage
    heads: dict[Modality, ModalityHead]
    inputs: Inputs  # with out-of-fold opinions
    ranks: Tensor


def learnable_widths(examples: Sequence[Example], modalities: Iterable[Modality]) -> Widths:
    """The width is 0 for a modality that too few examples have."""
    widths = {}
    for modality in modalities:
        parts = [part for example in examples if (part := usable(example.evidence, modality))]
        widths[modality] = parts[0].vectors.shape[1] if len(parts) >= _FEWEST_EXAMPLES else 0
    if not any(widths.values()):
        raise BadInput(
            f"training needs {_FEWEST_EXAMPLES} labelled complaints with a text, a photo or "
            f"metadata; there are {len(examples)} labels in all"
        )
    return widths


def prepare_features(
    examples: Sequence[Example], widths: Widths, split: Split, prior: Prior, seed: int
) -> Features:
    """Fits each modality's head, and finds what the labels cover."""
    ranks, batch = torch.from_numpy(label_ranks(examples)), [e.evidence for e in examples]
    inputs, heads = pool(batch, widths, prior.opinions(batch)), {}
    for modality, part in inputs.items():
        rows = (part.present & (widths[modality] > 0)).nonzero()[:, 0]
        head = ModalityHead(modality, widths[modality], min(len(rows), MOST_CENTRES))
        if len(rows):
            texts = [batch[row].content.text or "" for row in rows.tolist()]
            folds = split.folds[rows.numpy()]
            part.opinion[rows] = fit_head(head, part.vectors[rows], texts, ranks[rows], folds, seed)
        heads[modality] = head
        inputs[modality] = replace(part, vectors=head.standardise(part.vectors))
    grave = Severity.HIGH, Severity.CRITICAL
    coverage = Coverage(
        modalities=tuple(widths),
        widths=tuple(widths.values()),
        centres=tuple(len(head.kernel.centres) for head in heads.values()),
        facts=int(inputs.only({Modality.METADATA}).prior.any(1).sum()) >= _FEWEST_FACTS,
        scarce=[level for level in grave if (ranks == level.rank).sum() < _FEWEST_OF_A_LEVEL],
    )
    return Features(coverage, heads, inputs, ranks)
