"""Runs a compiled network on the CPU, one batch per core."""

import sys
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from thali.encoders.devices import Device
from thali.encoders.network import Batch
from thali.errors import DeviceFault
from thali.evidence import Floats


def import_openvino() -> Any:
    """The only way that thali imports OpenVINO, whose very import reports to an analytics host.

    With its telemetry package hidden it uses a stub of its own, and writes no file either.
    """
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def lane_settings(lanes: int) -> dict[str, int | bool]:
    """One unpinned thread per stream: none waits for another, so pools can share the cores."""
    return {
        "NUM_STREAMS": lanes,
        "INFERENCE_NUM_THREADS": lanes,
        "ENABLE_CPU_PINNING": False,
        "ENABLE_HYPER_THREADING": True,
    }


class OpenVinoRunner:
    def __init__(self, compiled: Path, device: Device) -> None:
        openvino = import_openvino()
        self.lanes = device.threads
        self.precision = compiled.suffix.removeprefix(".")
        # Mapped, so that workers share the file's pages and unread words cost no memory.
        self._blob = openvino.Tensor(np.memmap(compiled, mode="c"), shared_memory=True)
        self._model = openvino.Core().import_model(self._blob, "CPU", lane_settings(self.lanes))
        self._threads = ThreadPoolExecutor(self.lanes, "thali-lane")
        self._lane = threading.local()

    def run(self, batches: Iterable[Batch]) -> list[Floats]:
        return list(self._threads.map(self._forward, batches))

    def _forward(self, batch: Batch) -> Floats:
        try:
            if not hasattr(self._lane, "request"):
                self._lane.request = self._model.create_infer_request()
            return np.asarray(self._lane.request.infer(batch)[0], np.float32)
        except RuntimeError as error:
            if "bad_alloc" in str(error) or "Failed to allocate" in str(error):
                raise MemoryError("the machine is out of memory") from error
            raise DeviceFault(f"OpenVINO failed: {error}") from error
