"""A trained model's settings, as they are stored in its spec. The field names must not change."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from thali.fusion.trained.rule import TrainedRule
from thali_schema.models import ModelSpec
from thali_schema.words import Modality, Severity

ORIGINAL_MODALITIES = (Modality.IMAGE, Modality.TEXT, Modality.METADATA)
"""Those of the default model, and of a trained one that does not record its own."""

_Size = Annotated[int, Field(ge=0, le=2**14)]


class Coverage(BaseModel):
    """What the labels were enough to teach. The default model judges everything else."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # In the order of the stored weights. The original set is left unsaid, as 0.1.0 expects.
    modalities: tuple[Modality, ...] = Field(
        ORIGINAL_MODALITIES, exclude_if=lambda given: given == ORIGINAL_MODALITIES
    )
    widths: tuple[_Size, ...]  # per modality; 0 if too few examples had it
    centres: tuple[_Size, ...]  # per modality: the size of its head's kernel
    facts: bool  # enough examples reported illness or missed meals
    scarce: list[Severity]  # grave levels with too few examples to learn
    # The default model's gaps that the labels showed, and whether they taught each: see
    # `screening.py`. None in models of earlier releases.
    gaps: dict[str, bool] | None = None

    @property
    def width_of(self) -> dict[Modality, int]:
        return dict(zip(self.modalities, self.widths, strict=True))

    @property
    def learnt(self) -> list[Modality]:
        return [modality for modality, width in self.width_of.items() if width]


class TrainedOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    strategy: str
    parts: list[str] = []  # the two strategies that a combination joins
    coverage: Coverage
    decision: TrainedRule
    fields: list[str] = []  # the metadata fields that the model uses, most influential first
    start: ModelSpec | None = None  # the default model
    follows_start: bool = False  # `Prior.followed`
    from_scratch: bool = False  # `start` only lends its doubts and violations
