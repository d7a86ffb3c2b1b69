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
    """A module that maps a batch to one tensor, a row for a row."""

    module: "torch.nn.Module"
    example: Batch  # exported for CPUs: give it some padding if there is a mask
    free_axes: tuple[int, ...] = ()  # whose length differs between batches; 2 or more in `example`
    replayable: bool = False  # only the rows vary, and it never asks a GPU for a value midway
    trials: Sequence[Batch] = ()  # unlike the example; a faster path must keep their vectors
    original: "torch.nn.Module | None" = None  # the float32 network, if `module` approximates it


def agrees(vectors: Floats, reference: Floats) -> bool:
    """The gate for a faster runtime or precision, against plain float32."""
    found = cosines(vectors, reference)
    return bool(found.mean() >= 0.99 and found.min() >= 0.97)


def cosines(first: Floats, second: Floats) -> Floats:
    lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    found: Floats = (first * second).sum(-1) / lengths
    return found


Builder: TypeAlias = Callable[[EncoderSpec, FileSource], Network]
"""A module's top-level function, so that another process can call it. Its result is cached by the
spec's fingerprint and the source of that module and this package, so nothing else may decide it."""


class Runner(Protocol):
    lanes: int
    """How many batches run side by side."""

    precision: str

    def run(self, batches: Iterable[Batch]) -> list[Floats]:
        """One output per batch. A GPU reads a lazy iterable while the earlier batches run.

        Raises `MemoryError` when a batch is too large and `DeviceFault` when the device broke.
        """
