"""What an encoder gives the runtime, and what it gets back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thali.domain.evidence import FileSource, Floats
from thali_schema.models import EncoderSpec

if TYPE_CHECKING:
    import torch

Batch: TypeAlias = tuple[NDArray[Any], ...]
"""The arguments of one forward pass. The first axis of each counts the rows."""


@dataclass(frozen=True, slots=True)
class Network:
    """A module that maps a batch to one tensor, with an output row for each input row."""

    module: "torch.nn.Module"
    example: Batch  # traced for the ONNX export: include some padding if there is a mask
    dynamic_axes: tuple[int, ...] = ()  # their length varies, and must be 2 or more in `example`
    replayable: bool = False  # can be a CUDA graph: only the batch size varies, and it never syncs
    check_batches: Sequence[Batch] = ()  # for the accuracy check; they should differ from `example`
    reference: "torch.nn.Module | None" = None  # the float32 network, if `module` approximates it
    logit_rows: int = (
        0  # an input's output may be several vectors, and then this many rows of logits
    )


def is_accurate(vectors: Floats, reference: Floats, logit_rows: int = 0) -> bool:
    """The accuracy check for a faster runtime or precision, against float32 in torch."""
    found = cosines(vectors, reference, logit_rows)
    return bool(found.mean() >= 0.99 and found.min() >= 0.97)


def cosines(first: Floats, second: Floats, logit_rows: int = 0) -> Floats:
    """One for each vector. An input's logits share one, as a row near zero has no direction."""
    if logit_rows:
        vectors = cosines(first[:, :-logit_rows], second[:, :-logit_rows])
        ours, theirs = (each[:, -logit_rows:].reshape(len(each), 1, -1) for each in (first, second))
        return np.hstack([vectors, cosines(ours, theirs)])
    lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    found: Floats = (first * second).sum(-1) / lengths
    return found


Builder: TypeAlias = Callable[[EncoderSpec, FileSource], Network]
"""Must be a top-level function, because the exporting process imports it. Its result is cached, so
it may depend only on the spec, on its own module and on `thali.encoders`."""


class Runner(Protocol):
    concurrency: int
    """How many batches run side by side."""

    precision: str

    def run(self, batches: Iterable[Batch]) -> list[Floats]:
        """One output per batch. A GPU reads a lazy iterable while the earlier batches run.

        Raises `MemoryError` when a batch is too large and `DeviceFault` when the device broke.
        """
