"""Runs a network on a GPU in half precision, without waiting for it between batches."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from thali.domain.evidence import Floats
from thali.encoders.runtime.devices import Device
from thali.encoders.runtime.network import Batch, Network, Runner, agrees
from thali.encoders.runtime.torch_runner import PlainRunner, device_errors

_RECORDING = threading.Lock()  # torch records one graph at a time in a process


@dataclass(frozen=True, slots=True)
class _Recording:
    """A whole forward pass as one launch, which leaves the interpreter to the decoding threads."""

    graph: torch.cuda.CUDAGraph
    inputs: Sequence[torch.Tensor]
    output: torch.Tensor


def faithful_runner(build: Callable[[], Network], device: Device) -> Runner:
    """Half precision, unless the network overflows or drifts in it."""
    network = build()
    if not network.trials:
        return CudaRunner(network, device)
    reference = np.concatenate(PlainRunner(network, device).run(network.trials))
    half = CudaRunner(network, device)  # rounds the network's weights in place
    faithful = agrees(np.concatenate(half.run(network.trials)), reference)
    return half if faithful else PlainRunner(build(), device)


class CudaRunner:
    lanes = 1
    precision = "float16"

    def __init__(self, network: Network, device: Device) -> None:
        self._device = device
        self._recordings: dict[int, _Recording] | None = {} if network.replayable else None
        with device_errors(device):
            self._module = network.module.eval().to(device.name, torch.float16)
            # Its own stream, so that the pools of one process do not wait for each other.
            self._stream = torch.cuda.Stream(device.name)  # type: ignore[no-untyped-call]
            self._stream.wait_stream(torch.cuda.current_stream(device.name))

    def run(self, batches: Iterable[Batch]) -> list[Floats]:
        with device_errors(self._device), torch.inference_mode(), torch.cuda.stream(self._stream):
            outputs = [self._launch([self._upload(array) for array in batch]) for batch in batches]
            return [output.cpu().numpy() for output in outputs]

    def _upload(self, array: NDArray[Any]) -> torch.Tensor:
        pinned = torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), pin_memory=True)
        pinned.numpy()[...] = array  # torch's own copy would wake a thread on every core
        tensor = pinned.to(self._device.name, non_blocking=True)
        return tensor.half() if tensor.is_floating_point() else tensor

    def _launch(self, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
        if self._recordings is None:
            output: torch.Tensor = self._module(*inputs)
            return output.float()
        rows = len(inputs[0])
        size = 1 << (rows - 1).bit_length()  # few shapes; the spare rows hold old input
        if size not in self._recordings:
            self._recordings[size] = self._record(
                [t[:1].repeat_interleave(size, 0) for t in inputs]
            )
        recording = self._recordings[size]
        for fixed, given in zip(recording.inputs, inputs, strict=True):
            fixed[:rows] = given
        recording.graph.replay()
        return recording.output[:rows].to(torch.float32, copy=True)

    def _record(self, inputs: Sequence[torch.Tensor]) -> _Recording:
        self._module(*inputs)  # the libraries choose their kernels in a first pass
        graph = torch.cuda.CUDAGraph()
        with (
            _RECORDING,
            torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"),
        ):
            output = self._module(*inputs)
        return _Recording(graph, inputs, output)
