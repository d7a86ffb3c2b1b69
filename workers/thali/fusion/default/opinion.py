"""What one modality says, before the default model fuses the decisions."""

from dataclasses import dataclass
from typing import TypeAlias

from thali.domain.evidence import Floats
from thali_schema.results import CodedReason
from thali_schema.words import Modality


@dataclass(frozen=True, slots=True)
class Opinion:
    probabilities: Floats | None  # mildest level first; None if the part is no evidence
    reason: CodedReason
    doubtful: bool = False


Opinions: TypeAlias = dict[Modality, Opinion]
