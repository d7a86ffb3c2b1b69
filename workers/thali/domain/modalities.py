"""Each kind of part that a complaint can have, described once."""

from dataclasses import dataclass

from thali.domain.evidence import Content
from thali_schema import limits
from thali_schema.models import ModelSpec
from thali_schema.words import Modality, Pool


@dataclass(frozen=True, slots=True)
class PartKind:
    modality: Modality
    field: str  # its attribute in a `Submission`, an `Edit` and a `Content`
    has_files: bool  # it is kept in the media store, not in the complaint's row
    limit: int  # the most that one complaint may have, counted in `unit`
    unit: str
    encoder: str  # "module:class", imported only by the process that runs it
    runs_network: bool  # so a GPU makes its pool faster
    similarity_weight: float  # its share in how alike two complaints are
    noun: str  # these two are for reasons
    plural: str

    @property
    def pool(self) -> Pool:
        return Pool(self.modality)


_KINDS = (
    PartKind(
        Modality.IMAGE,
        field="photos",
        has_files=True,
        limit=limits.PHOTOS,
        unit="photos",
        encoder="thali.encoders.image.encoder:ImageEncoder",
        runs_network=True,
        similarity_weight=0.45,
        noun="a photo",
        plural="photos",
    ),
    PartKind(
        Modality.TEXT,
        field="text",
        has_files=False,
        limit=limits.TEXT_CHARACTERS,
        unit="characters",
        encoder="thali.encoders.text.encoder:TextEncoder",
        runs_network=True,
        similarity_weight=0.45,
        noun="the text",
        plural="texts",
    ),
    PartKind(
        Modality.METADATA,
        field="metadata",
        has_files=False,
        limit=limits.FIELDS,
        unit="fields",
        encoder="thali.encoders.metadata:MetadataEncoder",
        runs_network=False,
        similarity_weight=0.1,
        noun="the metadata",
        plural="metadata",
    ),
)
KINDS = {kind.modality: kind for kind in _KINDS}
KIND_OF_POOL = {kind.pool: kind for kind in _KINDS}
"""The fusion and audio pools have none."""


def modalities_of(content: Content) -> list[Modality]:
    return [kind.modality for kind in _KINDS if getattr(content, kind.field)]


def fingerprint_for(pool: Pool, model: ModelSpec) -> str:
    """Names what a worker of this pool must have loaded: an encoder, or else the whole model."""
    if pool is Pool.AUDIO:
        return "speech"  # the same for every model
    kind = KIND_OF_POOL.get(pool)
    return model.encoders[kind.modality].fingerprint if kind else model.name
