"""Runs a network in torch: in float32 on any device, or faster in float16 on a GPU."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from thali.domain.errors import DeviceFault
from thali.domain.evidence import Floats
from thali.encoders.runtime.devices import Device
from thali.encoders.runtime.network import Batch, Network, Runner, is_accurate

_CAPTURE_LOCK = threading.Lock()  # torch captures one CUDA graph at a time in a process


@contextmanager
def device_errors(device: Device) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise MemoryError(f"{device.name} is out of memory") from error
    except RuntimeError as error:
        raise DeviceFault(f"{device.name} failed: {error}") from error


class TorchRunner:
    """The reference for the faster runners."""

    concurrency = 1
    precision = "float32"

    def __init__(self, network: Network, device: Device) -> None:
        self._device = device
        torch.set_num_threads(device.threads)
        with device_errors(device):
            self._module = network.module.eval().to(device.name)

    def run(self, batches: Iterable[Batch]) -> list[Floats]:
        return [self._forward(batch) for batch in batches]

    def _forward(self, batch: Batch) -> Floats:
        with device_errors(self._device), torch.inference_mode():
            inputs = [torch.tensor(array, device=self._device.name) for array in batch]
            output: Floats = self._module(*inputs).cpu().numpy()
        return output


@dataclass(frozen=True, slots=True)
class _CapturedGraph:
    """A forward pass as one CUDA graph launch, which leaves the GIL to the decoding threads."""

    graph: torch.cuda.CUDAGraph
    inputs: Sequence[torch.Tensor]
    output: torch.Tensor


def gpu_runner(build: Callable[[], Network], device: Device) -> Runner:
    """Runs in float16, unless the network fails the accuracy check in it."""
    network = build()
    if not network.check_batches:
        return CudaRunner(network, device)
    reference = np.concatenate(TorchRunner(network, device).run(network.check_batches))
    half = CudaRunner(network, device)  # rounds the network's weights in place
    found = np.concatenate(half.run(network.check_batches))
    accurate = is_accurate(found, reference, network.logit_rows)
    return half if accurate else TorchRunner(build(), device)


class CudaRunner:
    """Queues all the batches before it waits for the GPU."""

    concurrency = 1
    precision = "float16"

    def __init__(self, network: Network, device: Device) -> None:
        self._device = device
        self._graphs: dict[int, _CapturedGraph] | None = {} if network.replayable else None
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
        if self._graphs is None:
            output: torch.Tensor = self._module(*inputs)
            return output.float()
        rows = len(inputs[0])
        size = 1 << (rows - 1).bit_length()  # few graphs are needed; spare rows are ignored
        if size not in self._graphs:
            self._graphs[size] = self._capture([t[:1].repeat_interleave(size, 0) for t in inputs])
        captured = self._graphs[size]
        for fixed, given in zip(captured.inputs, inputs, strict=True):
            fixed[:rows] = given
        captured.graph.replay()
        return captured.output[:rows].to(torch.float32, copy=True)

    def _capture(self, inputs: Sequence[torch.Tensor]) -> _CapturedGraph:
        self._module(*inputs)  # the libraries choose their kernels in a first pass
        graph = torch.cuda.CUDAGraph()
        with (
            _CAPTURE_LOCK,
            torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"),
        ):
            output = self._module(*inputs)
        return _CapturedGraph(graph, inputs, output)
