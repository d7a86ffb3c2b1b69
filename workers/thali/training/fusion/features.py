"""Labelled complaints, made ready for strategies to learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from thali.domain.errors import BadInput
from thali.domain.evidence import Embedding, Evidence, Floats
from thali.encoders.metadata import MetadataEncoder
from thali.encoders.runtime.devices import Device
from thali.fusion.default.scorer import DefaultScorer
from thali.fusion.strategies.base import Inputs
from thali.fusion.trained.network import Coverage, Heads
from thali.fusion.trained.pooling import pool, usable
from thali.training.data.examples import Example
from thali.training.data.splits import Split
from thali.training.fusion.modality_heads import MOST_CENTRES, fit_head
from thali_schema.models import EncoderSpec
from thali_schema.words import LEVELS, Modality, Severity

FEWEST_EXAMPLES = 10  # with a modality, for it to be learnt
_FEWEST_OF_A_LEVEL = 5
_FEWEST_FACTS = 20
_SAMPLE = 300


@dataclass(frozen=True, slots=True)
class Lessons:
    coverage: Coverage
    heads: Heads
    inputs: Inputs  # with out-of-fold opinions


def label_ranks(examples: Sequence[Example]) -> Tensor:
    return torch.tensor([example.label.rank for example in examples if example.label])


def field_encoder(spec: EncoderSpec) -> MetadataEncoder:
    return MetadataEncoder(spec, Device("cpu", 1), {"": b""}.__getitem__)


def with_fields(example: Example, encoder: MetadataEncoder) -> Example:
    """With its metadata embedded again, now that some fields are left out."""
    embeddings, content = example.evidence.embeddings, example.evidence.content
    metadata = {Modality.METADATA: Embedding(encoder.vector(content.metadata)[None])}
    return replace(example, evidence=Evidence({**embeddings, **metadata}, content))


def taught_widths(examples: Sequence[Example]) -> dict[Modality, int]:
    widths = {}
    for modality in Modality:
        parts = [part for example in examples if (part := usable(example.evidence, modality))]
        if len(parts) >= FEWEST_EXAMPLES:
            widths[modality] = parts[0].vectors.shape[1]
    if not widths:
        raise BadInput(
            f"training needs {FEWEST_EXAMPLES} labelled complaints with a text, a photo or "
            f"metadata; there are {len(examples)} labels in all"
        )
    return widths


def prepare_lessons(
    examples: Sequence[Example],
    taught: Mapping[Modality, int],
    split: Split,
    start: DefaultScorer | None,
    seed: int,
) -> Lessons:
    ranks, widths = label_ranks(examples), [taught.get(modality, 0) for modality in Modality]
    pooled = pool([example.evidence for example in examples], widths, start)
    having = pooled.present & (torch.tensor(widths) > 0)
    counts = torch.bincount(ranks, minlength=len(LEVELS))
    coverage = Coverage.model_validate(
        {
            "widths": widths,
            "centres": having.sum(0).clamp(max=MOST_CENTRES).tolist(),
            "facts": int(pooled.priors[:, -1].any(1).sum()) >= _FEWEST_FACTS,
            "scarce": [
                level
                for level in (Severity.HIGH, Severity.CRITICAL)
                if counts[level.rank] < _FEWEST_OF_A_LEVEL
            ],
        }
    )
    heads, opinions = Heads(coverage), torch.zeros_like(pooled.priors)
    for m, head in enumerate(heads):
        if len(rows := having[:, m].nonzero()[:, 0]):
            texts, folds = [pooled.texts[row] for row in rows.tolist()], split.folds[rows.numpy()]
            vectors = pooled.vectors[m][rows]
            opinions[rows, m] = fit_head(head, vectors, texts, ranks[rows], folds, seed)
    standardised = [head.standardise(v) for head, v in zip(heads, pooled.vectors, strict=True)]
    return Lessons(coverage, heads, Inputs(standardised, opinions, pooled.present, pooled.priors))


def sample(examples: Sequence[Example]) -> Sequence[Example]:
    """Enough for a mean."""
    return examples[:: len(examples) // _SAMPLE + 1]


def field_effects(
    examples: Sequence[Example], heads: Heads, encoder: MetadataEncoder
) -> dict[str, float]:
    """How far the metadata's own probabilities move without each field, largest first."""
    *_, head = heads
    rows = [example.evidence.content.metadata for example in sample(examples)]
    whole = np.stack([encoder.vector(row) for row in rows])

    def chances(vectors: Floats) -> Tensor:
        logs: Tensor = head(head.standardise(torch.from_numpy(vectors)), ())
        return logs.exp()

    before, effects = chances(whole), {}
    for name in sorted({name for row in rows for name in row}):
        own = np.stack([encoder.vector({name: row[name]} if name in row else {}) for row in rows])
        if own.any():
            effects[name] = float((before - chances(whole - own)).abs().sum(1).mean() / 2)
    return dict(sorted(effects.items(), key=lambda effect: -effect[1]))
