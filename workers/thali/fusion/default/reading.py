"""What a default model's reader makes of a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from thali.domain.evidence import Embedding, Floats
from thali.fusion.decision import Finding


@dataclass(frozen=True, slots=True)
class Reading:
    probabilities: Floats  # mildest level first
    quote: str  # the words that decided
    is_empty: bool  # it says nothing about a meal, like a greeting or "see photo"
    is_unsure: bool  # of whether it is empty
    findings: Sequence[Finding] = ()


class Reader(Protocol):
    scripts: frozenset[str]
    """Those that it was taught, as `main_script` names them."""

    def read(self, texts: Sequence[str], embeddings: Sequence[Embedding]) -> list[Reading]: ...
