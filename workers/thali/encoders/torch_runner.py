"""Runs a network in torch: as it is for reference, or in half precision on a GPU."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch

from thali.encoders.devices import Device
from thali.encoders.network import Batch, Network
from thali.errors import DeviceFault
from thali.evidence import Floats


@contextmanager
def _device_errors(device: Device) -> Iterator[None]:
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
        with _device_errors(device):
            self._module = network.module.eval().to(device.name)

    def run(self, batches: Iterable[Batch]) -> list[Floats]:
        return [self._forward(batch) for batch in batches]

    def _forward(self, batch: Batch) -> Floats:
        with _device_errors(self._device), torch.inference_mode():
            inputs = [torch.tensor(array, device=self._device.name) for array in batch]
            output: Floats = self._module(*inputs).cpu().numpy()
        return output


class CudaRunner:
    lanes = 1
    precision = "float16"

    def __init__(self, network: Network, device: Device) -> None:
        self._device = device
        with _device_errors(device):
            self._module = network.module.eval().to(device.name, torch.float16)

    def run(self, batches: Iterable[Batch]) -> list[Floats]:
        with _device_errors(self._device), torch.inference_mode():
            outputs = [self._module(*map(self._upload, batch)) for batch in batches]
            return [output.float().cpu().numpy() for output in outputs]

    def _upload(self, array: Floats) -> torch.Tensor:
        tensor = torch.from_numpy(array).pin_memory().to(self._device.name, non_blocking=True)
        return tensor.half() if tensor.is_floating_point() else tensor
