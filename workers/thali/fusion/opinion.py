"""What one modality says, before the default model fuses the decisions."""

from dataclasses import dataclass

from thali.evidence import Floats


@dataclass(frozen=True, slots=True)
class Opinion:
    probabilities: Floats | None  # mildest level first; None if the part is no evidence
    reason: str
    doubtful: bool = False
