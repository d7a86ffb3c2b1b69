"""Labelled complaints with made-up vectors, for when the encoders are not the subject."""

import hashlib

import numpy as np

from thali.domain.evidence import Content, Embedding, Evidence
from thali.encoders.metadata import METADATA_ENCODER
from thali.training.data.examples import Example
from thali.training.fusion.trainer import TrainingConfig, train_model
from thali_schema.models import EncoderSpec
from thali_schema.words import LEVELS, Modality

IMAGE, TEXT, METADATA = Modality.IMAGE, Modality.TEXT, Modality.METADATA
ENCODERS = {
    IMAGE: EncoderSpec(modality=IMAGE, kind="made-up", source="photos"),
    TEXT: EncoderSpec(modality=TEXT, kind="made-up", source="texts"),
    METADATA: METADATA_ENCODER.model_copy(update={"options": {"width": 32}}),
}


def made_up(count, seed=0, levels=(0, 1, 2, 3), fields=lambda row, rank: {}, noise=0.6):
    """The photo tells mild from grave, and the text tells the two levels of each apart."""
    chance = np.random.default_rng(seed)
    examples = []
    for row in range(count):
        rank = levels[row % len(levels)]
        photo, words = noise * chance.standard_normal((2, 1, 8), np.float32)
        photo[0, :3] += rank // 2 * 2 - 1
        words[0, :3] += rank % 2 * 2 - 1
        text = "report " + hashlib.sha256(f"{seed} {row}".encode()).hexdigest()[:12]
        parts = {IMAGE: Embedding(photo), TEXT: Embedding(words, [(0, len(text))])}
        evidence = Evidence(parts, Content(text, fields(row, rank)))
        examples.append(Example(f"{seed}-{row}", evidence, LEVELS[rank]))
    return examples


def trained(examples, name="mine", modalities=tuple(ENCODERS), **config):
    encoders = {modality: ENCODERS[modality] for modality in modalities}
    return train_model(name, examples, encoders, {}.__getitem__, TrainingConfig(**config))
