"""Runs a network as it is, in float32: the reference for the faster runners."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch

from thali.domain.errors import DeviceFault
from thali.domain.evidence import Floats
from thali.encoders.runtime.devices import Device
from thali.encoders.runtime.network import Batch, Network


@contextmanager
def device_errors(device: Device) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise MemoryError(f"{device.name} is out of memory") from error
    except RuntimeError as error:
        raise DeviceFault(f"{device.name} failed: {error}") from error


class PlainRunner:
    lanes = 1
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
