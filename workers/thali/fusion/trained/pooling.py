"""From complaints' evidence to what a trained model reads: one vector per modality."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from thali.domain.evidence import Embedding, Evidence, Floats
from thali.fusion.default.facts import judge_facts
from thali.fusion.default.opinion import Opinions
from thali.fusion.default.scorer import DefaultScorer
from thali.fusion.languages import main_script
from thali_schema.words import LEVELS, Modality


@dataclass(frozen=True, slots=True)
class Pooled:
    vectors: list[Tensor]  # per modality; zeros where it is missing or has no width
    present: Tensor
    texts: list[str]
    priors: Tensor
    defaults: list[Opinions]  # the same, with their reasons


def usable(evidence: Evidence, modality: Modality) -> Embedding | None:
    """Not an unreadable photo, a text without a letter, or fields that are all left out."""
    part, text = evidence.embeddings.get(modality), evidence.content.text
    wordless = modality is Modality.TEXT and text and main_script(text) is None
    return part if part and part.vectors.any() and not wordless else None


def pool(batch: Sequence[Evidence], widths: Sequence[int], start: DefaultScorer | None) -> Pooled:
    vectors = [np.zeros((len(batch), max(width, 1)), np.float32) for width in widths]
    present = np.zeros((len(batch), len(Modality)), bool)
    priors = np.zeros((*present.shape, len(LEVELS)), np.float32)
    defaults = start.opinions(batch) if start else list(map(_facts, batch))
    for m, modality in enumerate(Modality):
        for row, evidence in enumerate(batch):
            if part := usable(evidence, modality):
                present[row, m] = True
                if widths[m]:
                    vectors[m][row] = _mean(part)
                if (opinion := defaults[row].get(modality)) and opinion.probabilities is not None:
                    priors[row, m] = opinion.probabilities
    texts = [evidence.content.text or "" for evidence in batch]
    tensors = list(map(torch.from_numpy, vectors))
    return Pooled(tensors, torch.from_numpy(present), texts, torch.from_numpy(priors), defaults)


def _facts(evidence: Evidence) -> Opinions:
    """These need no model, so they count whatever the other encoders are."""
    part = usable(evidence, Modality.METADATA)
    return {Modality.METADATA: judge_facts(part)} if part else {}


def _mean(part: Embedding) -> Floats:
    """Over photos, or over sentences by their length."""
    if len(part.vectors) == 1:
        first: Floats = part.vectors[0]
        return first
    lengths = [end - start + 1 for start, end in part.spans] or [1] * len(part.vectors)
    mean: Floats = np.array(lengths, np.float32) @ part.vectors / sum(lengths)
    return mean
