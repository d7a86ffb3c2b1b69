"""Embeds the metadata again without some fields: to leave them out, or to measure their effect."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import torch

from thali.domain.place_fields import without_places
from thali.encoders.metadata import MetadataEncoder
from thali.fusion.trained.fields import as_learnt, with_fields_encoded
from thali.fusion.trained.modality_head import ModalityHead
from thali.training.data.examples import Example
from thali_schema.models import EncoderSpec


def ignoring(spec: EncoderSpec, fields: Collection[str]) -> EncoderSpec:
    """Unchanged if nothing is left out, so that the stored vectors can still be used."""
    options = {key: value for key, value in spec.options.items() if key != "ignore"}
    ignore = {"ignore": sorted(fields)} if fields else {}
    return spec.model_copy(update={"options": options | ignore})


def under_own_names(example: Example) -> Example:
    """So that a model learns one `children_ill`, however each complaint spelt it."""
    content = example.evidence.content
    content = replace(content, metadata=as_learnt(content.metadata))
    return replace(example, evidence=replace(example.evidence, content=content))


def with_fields(example: Example, encoder: MetadataEncoder) -> Example:
    return replace(example, evidence=with_fields_encoded(example.evidence, encoder))


def field_effects(
    examples: Sequence[Example], head: ModalityHead, encoder: MetadataEncoder
) -> dict[str, float]:
    """How far the metadata's own probabilities move without each field, largest first."""
    rows = [without_places(example.evidence.content.metadata) for example in examples]
    whole = np.stack([encoder.vector(row) for row in rows])
    before, effects = head.opinion(torch.from_numpy(whole)).exp(), {}
    for name in sorted({name for row in rows for name in row}):
        own = np.stack([encoder.vector({name: row[name]} if name in row else {}) for row in rows])
        if own.any():
            after = head.opinion(torch.from_numpy(whole - own)).exp()
            effects[name] = float((before - after).abs().sum(1).mean() / 2)
    return dict(sorted(effects.items(), key=lambda effect: -effect[1]))
