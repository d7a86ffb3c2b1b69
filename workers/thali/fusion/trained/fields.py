"""The metadata as a trained model reads it: under the names that it learnt, and without places."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from thali.domain.days import as_iso_date
from thali.domain.evidence import Embedding, Evidence
from thali.domain.facts import FACTS
from thali.domain.place_fields import without_places
from thali.encoders.metadata import MetadataEncoder
from thali.encoders.runtime.devices import Device
from thali_schema.fields import PLACE_FIELDS, field_named, known_fields
from thali_schema.models import EncoderSpec
from thali_schema.values import Scalar
from thali_schema.words import Modality


def field_encoder(spec: EncoderSpec) -> MetadataEncoder:
    return MetadataEncoder(spec, Device("cpu", 1), {"": b""}.__getitem__)


def as_learnt(
    metadata: Mapping[str, Scalar], learnt: Sequence[str] = (), kept: Collection[str] = ()
) -> dict[str, Scalar]:
    """Each known field under the name that a model `learnt` it by, or else under its own.

    The keys that were learnt, and those in `kept`, stay as they are.
    """
    learnt_names = {name.casefold() for name in learnt}
    renamed = {
        name: value
        for name, value in metadata.items()
        if (field := field_named(name)) and field not in PLACE_FIELDS
        if name == field or not (name.casefold() in learnt_names or name in kept)
    }
    fields = {name: value for name, value in metadata.items() if name not in renamed}
    for field, value in known_fields(renamed).items():
        others = (name for name in learnt if field_named(name) == field)
        name = field if field in learnt_names else next(others, field)
        fields[field if name in fields else name] = (
            as_iso_date(value) if field == "meal_date" else value
        )
    return fields


def with_fields_encoded(
    evidence: Evidence, encoder: MetadataEncoder, learnt: Sequence[str] = ()
) -> Evidence:
    """The stored vector has the place in it, and hashing the other fields again is cheap."""
    sent = evidence.content.metadata
    fields = as_learnt(sent, learnt, kept=set(filter(encoder.ignores, sent)))
    # A count that the model was told to ignore is hidden from its prior too.
    hidden = set(filter(encoder.ignores, FACTS))
    fields = {name: value for name, value in fields.items() if name not in hidden}
    vectors = encoder.vector(without_places(fields))[None]
    part = replace(evidence.embeddings.get(Modality.METADATA, Embedding(vectors)), vectors=vectors)
    embeddings = {**evidence.embeddings, Modality.METADATA: part}
    return Evidence(embeddings, replace(evidence.content, metadata=fields))
