"""Compiles a graph at the fastest precision that keeps its vectors on this processor."""

import io
import os
import pickle
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from thali.encoders.conversion import GRAPH, INT8_HINTS, TRIAL
from thali.encoders.network import Batch, agrees, cosines
from thali.encoders.openvino_runner import import_openvino, lane_settings
from thali.encoders.quantizing import quantize
from thali.errors import SetupError
from thali.evidence import Floats

COMPILED = "compiled"
# Without one of these, 8-bit products overflow and are no faster.
_INT8_FLAGS = frozenset({"avx_vnni", "avx512_vnni", "amx_int8"})
_CHECKED_SAMPLES = 4  # the last ones, which calibration does not see
_LEAST_MEAN_COSINE = 0.995  # stricter than the gate, as these samples resemble the calibration's
_LEAST_GAIN = 1.15


@dataclass(frozen=True, slots=True)
class Processor:
    """All that a compiled file depends on, besides its network."""

    description: str
    bfloat16: bool
    int8: bool


@dataclass(frozen=True, slots=True)
class Trial:
    vectors: Floats
    seconds: float

    def is_better_than(self, wide: "Trial") -> bool:
        cosine = cosines(self.vectors, wide.vectors).mean()
        return bool(cosine >= _LEAST_MEAN_COSINE and wide.seconds >= _LEAST_GAIN * self.seconds)


def this_processor(allow_int8: bool) -> Processor:
    openvino = import_openvino()
    core = openvino.Core()
    facts = [core.get_property("CPU", f) for f in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    cpuinfo = Path("/proc/cpuinfo")
    flags = sorted(
        _INT8_FLAGS.intersection(cpuinfo.read_text().split() if cpuinfo.exists() else ())
    )
    return Processor(
        f"OpenVINO {openvino.get_version()} on {facts} with {flags}",
        bfloat16=core.get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16,
        int8=allow_int8 and bool(flags),
    )


def save_fastest(folder: Path, processor: Processor) -> None:
    """From the graph in `folder` to `compiled.PRECISION` beside it."""
    graph = import_openvino().Core().read_model(folder / GRAPH)
    samples, keep_wide = pickle.loads((folder / INT8_HINTS).read_bytes())
    if trial := pickle.loads((folder / TRIAL).read_bytes()):
        processor = _faithful(graph, processor, *trial)
    precision = "bfloat16" if processor.bfloat16 else "float32"
    if processor.int8 and samples:
        narrow = int8_graph(graph, samples, keep_wide)
        wide = _try(graph, processor, samples[-_CHECKED_SAMPLES:])
        if _try(narrow, processor, samples[-_CHECKED_SAMPLES:]).is_better_than(wide):
            graph, precision = narrow, "int8"
    blob = io.BytesIO()
    _compile(graph, processor).export_model(blob)
    with (folder / f"{COMPILED}.{precision}").open("wb") as file:
        file.write(blob.getbuffer())
        file.flush()
        os.fsync(file.fileno())


def _faithful(graph: Any, processor: Processor, batch: Batch, reference: Floats) -> Processor:
    """The processor, without its bfloat16 if this network's vectors do not survive that."""
    for each in dict.fromkeys([processor, replace(processor, bfloat16=False)]):
        if agrees(_try(graph, each, [batch]).vectors, reference):
            return each
    raise SetupError("OpenVINO does not give this network's vectors: set THALI_PRECISION=float32")


def int8_graph(graph: Any, samples: Sequence[Batch], keep_wide: Sequence[str]) -> Any:
    narrow = graph.clone()
    quantize(narrow, samples[:-_CHECKED_SAMPLES], keep_wide)
    return narrow


def _compile(graph: Any, processor: Processor) -> Any:
    hint = {"INFERENCE_PRECISION_HINT": "bf16" if processor.bfloat16 else "f32"}
    return import_openvino().Core().compile_model(graph, "CPU", lane_settings(1) | hint)


def _try(graph: Any, processor: Processor, samples: Sequence[Batch]) -> Trial:
    request = _compile(graph, processor).create_infer_request()
    vectors, seconds = [], []
    for sample in samples:
        started = time.process_time()  # not the wall clock: other pools may be busy
        vectors.append(request.infer(sample)[0])
        seconds.append(time.process_time() - started)
    return Trial(np.concatenate(vectors), min(seconds))
