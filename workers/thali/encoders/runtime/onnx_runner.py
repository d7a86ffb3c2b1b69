"""Runs an exported network on the CPU: one batch on each core, or a single batch on all cores."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from thali.domain.errors import DeviceFault
from thali.domain.evidence import Floats
from thali.encoders.runtime.devices import Device
from thali.encoders.runtime.network import Batch

# Else ONNX Runtime reports to its makers' analytics host, and keeps a device ID in the user's home.
# It must be set before the library loads. Child processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class OnnxRunner:
    def __init__(self, graph: Path, precision: str, device: Device) -> None:
        self.concurrency = device.threads
        self.precision = precision
        self._one_core = _session(graph, 1)
        self._every_core = (
            _session(graph, self.concurrency) if self.concurrency > 1 else self._one_core
        )
        self._inputs = [each.name for each in self._one_core.get_inputs()]
        self._threads = ThreadPoolExecutor(self.concurrency, "thali-onnx")

    def run(self, batches: Iterable[Batch]) -> list[Floats]:
        # One core for each batch is most efficient. The last few would leave cores idle, so they
        # use all of them.
        batches = list(batches)
        left_over = len(batches) % self.concurrency
        sessions = [self._one_core] * (len(batches) - left_over) + [self._every_core] * left_over
        return list(self._threads.map(self._forward, sessions, batches))

    def _forward(self, session: Any, batch: Batch) -> Floats:
        try:
            [output] = session.run(None, dict(zip(self._inputs, batch, strict=True)))
        except Exception as error:  # its errors share no base class
            if "bad_alloc" in str(error) or "Failed to allocate" in str(error):
                raise MemoryError("the machine is out of memory") from error
            raise DeviceFault(f"ONNX Runtime failed: {type(error).__name__}") from error
        return np.asarray(output, np.float32)


def _session(graph: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # its logs could quote a complaint's token IDs
    # A thread that spins while it waits takes a core from the other pools.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(
            graph,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # six times slower than the unfused ops
        )
    except Exception as error:
        raise DeviceFault(f"ONNX Runtime cannot load {graph}: {error}") from error
