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
# By the processor's flags. AVX2 adds pairs of products in 16 bits, which 8-bit weights overflow.
_WEIGHT_BITS = {"avx2": 7, "avx_vnni": 8, "avx512_vnni": 8, "amx_int8": 8}
_CHECKED_SAMPLES = 4  # the last ones, which calibration does not see
_LEAST_MEAN_COSINE = 0.995  # stricter than the gate, as these samples resemble the calibration's
_LEAST_GAIN = 1.15


@dataclass(frozen=True, slots=True)
class Processor:
    """All that a compiled file depends on, besides its network."""

    description: str
    bfloat16: bool
    weight_bits: int  # for int8 products; 0 rules them out
    least_gain: float  # in speed, that they must bring


@dataclass(frozen=True, slots=True)
class Trial:
    vectors: Floats
    seconds: float

    def is_better_than(self, wide: "Trial", least_gain: float = _LEAST_GAIN) -> bool:
        cosine = cosines(self.vectors, wide.vectors).mean()
        return bool(cosine >= _LEAST_MEAN_COSINE and wide.seconds >= least_gain * self.seconds)


def this_processor(precision: str) -> Processor:
    """`precision` is the setting: `auto`, `int8` or `wide`."""
    openvino = import_openvino()
    core = openvino.Core()
    facts = [core.get_property("CPU", f) for f in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    cpuinfo = Path("/proc/cpuinfo")
    flags = sorted(_WEIGHT_BITS.keys() & (cpuinfo.read_text().split() if cpuinfo.exists() else ()))
    bits = max((_WEIGHT_BITS[flag] for flag in flags), default=0)
    return Processor(
        f"OpenVINO {openvino.get_version()} on {facts} with {flags}",
        bfloat16=core.get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16,
        weight_bits=0 if precision == "wide" else bits,
        least_gain=0 if precision == "int8" else _LEAST_GAIN,
    )


def save_fastest(folder: Path, processor: Processor) -> None:
    """From the graph in `folder` to `compiled.PRECISION` beside it."""
    graph = import_openvino().Core().read_model(folder / GRAPH)
    samples, keep_wide = pickle.loads((folder / INT8_HINTS).read_bytes())
    if trial := pickle.loads((folder / TRIAL).read_bytes()):
        processor = _faithful(graph, processor, *trial)
    precision = "bfloat16" if processor.bfloat16 else "float32"
    if processor.weight_bits and samples:
        narrow = int8_graph(graph, samples, keep_wide, processor.weight_bits)
        wide, tried = (_try(g, processor, samples[-_CHECKED_SAMPLES:]) for g in (graph, narrow))
        if tried.is_better_than(wide, processor.least_gain):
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


def int8_graph(
    graph: Any, samples: Sequence[Batch], keep_wide: Sequence[str], weight_bits: int
) -> Any:
    narrow = graph.clone()
    quantize(narrow, samples[:-_CHECKED_SAMPLES], keep_wide, weight_bits)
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
