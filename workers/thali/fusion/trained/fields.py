"""The metadata as a trained model reads it: without the fields that only say where."""

from dataclasses import replace

from thali.domain.evidence import Embedding, Evidence
from thali.domain.place_fields import without_places
from thali.encoders.metadata import MetadataEncoder
from thali.encoders.runtime.devices import Device
from thali_schema.models import EncoderSpec
from thali_schema.words import Modality


def field_encoder(spec: EncoderSpec) -> MetadataEncoder:
    return MetadataEncoder(spec, Device("cpu", 1), {"": b""}.__getitem__)


def with_fields_encoded(evidence: Evidence, encoder: MetadataEncoder) -> Evidence:
    """The stored vector has the place in it, and hashing the other fields again is cheap."""
    vectors = encoder.vector(without_places(evidence.content.metadata))[None]
    part = replace(evidence.embeddings.get(Modality.METADATA, Embedding(vectors)), vectors=vectors)
    return replace(evidence, embeddings={**evidence.embeddings, Modality.METADATA: part})
