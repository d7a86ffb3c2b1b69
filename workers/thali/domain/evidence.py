"""What passes between the pipeline, the encoders and the fusion heads."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thali.domain.reasons import CodedReason
from thali_schema.results import Violation
from thali_schema.values import Scalar
from thali_schema.words import Modality, Severity

Floats: TypeAlias = NDArray[np.float32]
Cues: TypeAlias = NDArray[np.void]
"""Windows × tags, of `CUE`: each window's strongest token for each tag."""
CUE = np.dtype([("logit", "<f2"), ("end", "<u4")])  # `end` is the token's offset in the text
FileSource: TypeAlias = Callable[[str], bytes]
"""Gives a model's file by its SHA-256."""


@dataclass(frozen=True, slots=True)
class Content:
    """A complaint's inputs. Photos are loaded for image encoders only."""

    text: str | None = None
    metadata: Mapping[str, Scalar] = field(default_factory=dict)
    photos: Sequence[bytes] = ()
    has_messages: bool = False  # or voice notes; their words are in `text`


@dataclass(frozen=True, slots=True)
class PhotoReading:
    """The `photo_*` fields of one photo, or why it could not be read."""

    fields: Mapping[str, Scalar] = field(default_factory=dict)
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Embedding:
    """One part as rows: one per readable photo, one per sentence or window, one for metadata."""

    vectors: Floats  # rows × width; no rows if no photo could be read
    spans: Sequence[tuple[int, int]] = ()  # text: each row's start and end in the text
    photos: Sequence[PhotoReading] = ()  # image: one per photo given; not stored with the vectors
    cues: Cues | None = None  # text, if the encoder has a tagger
    apart: "Embedding | None" = None  # a conversation: the rows of each message read by itself


class Unfinished(Exception):
    """A long batch makes a pause, in which others may pass. Called again, it goes on."""


def completed(finish: Callable[[], list[Embedding]]) -> list[Embedding]:
    while True:
        with suppress(Unfinished):
            return finish()


class Encoder(Protocol):
    batch_limit: int
    """The most parts that are worth encoding in one call."""

    def encode(self, contents: Sequence[Content]) -> list[Embedding]:
        """One embedding per content, whatever else is in the batch.

        Raises `MemoryError` when the batch is too large and `DeviceFault` when the device broke.
        """

    def start(self, contents: Sequence[Content]) -> Callable[[], list[Embedding]]:
        """`encode` in two steps, so that decoding can begin while the network is busy.

        The second may raise `Unfinished`.
        """
        return lambda: self.encode(contents)


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known of one complaint. A modality that is not in `embeddings` is missing."""

    embeddings: Mapping[Modality, Embedding]
    content: Content  # without photos


@dataclass(frozen=True, slots=True)
class Verdict:
    """A model's answer. Severity and probabilities are None when no evidence is usable."""

    severity: Severity | None = None
    probabilities: Sequence[float] | None = None  # mildest level first
    doubtful: bool = True  # the model itself asks for a person's review
    reasons: Sequence[CodedReason] = ()
    influence: Mapping[Modality, float] = field(default_factory=dict)
    violations: Sequence[Violation] = ()  # gravest first


class Scorer(Protocol):
    def score(self, batch: Sequence[Evidence]) -> list[Verdict]:
        """One verdict per complaint, whatever else is in the batch."""
