"""Runs any encoder's network in the fastest way that its device has."""

import logging

import numpy as np

from thali.domain.errors import DeviceFault, SetupError
from thali.domain.evidence import FileSource
from thali.encoders.runtime.cache import exported_network
from thali.encoders.runtime.devices import Device, pick_device
from thali.encoders.runtime.downloads import delete_partial_downloads
from thali.encoders.runtime.exporting import GRAPH, NotExported, read_trials
from thali.encoders.runtime.network import Batch, Builder, Network, Runner, cosines
from thali.encoders.runtime.onnx_runner import OnnxRunner
from thali.settings import Settings
from thali_schema.models import EncoderSpec

__all__ = ["Batch", "Builder", "Device", "Network", "Runner", "load_runner", "pick_device"]

log = logging.getLogger(__name__)
# For each trial input. They are too few to hold int8 to the mean that the gate asks of many.
_LEAST_COSINE = {"int8": 0.97, "float32": 0.99}


def load_runner(
    spec: EncoderSpec,
    device: Device,
    files: FileSource,
    build: Builder,
    build_int8: Builder | None = None,
) -> Runner:
    """On a CPU, a builder is called once per cache, in a child process."""
    wanted = Settings.from_environment().precision
    delete_partial_downloads(spec.source)
    if wanted != "float32" and device.is_cuda:
        from thali.encoders.runtime.cuda_runner import faithful_runner

        return faithful_runner(lambda: build(spec, files), device)
    builders = {"int8": build_int8} if build_int8 and wanted in ("auto", "int8") else {}
    if wanted != "float32":
        builders["float32"] = build
    for precision, builder in builders.items():
        try:
            return _onnx_runner(spec, device, files, builder, precision)
        except (NotExported, DeviceFault) as error:
            cause = f"{spec.source} cannot run in {precision} on ONNX Runtime: {error}"
            if precision == wanted:
                raise SetupError(f"THALI_PRECISION is int8, but {cause}") from error
            log.warning("%s; taking a slower path", cause)
    from thali.encoders.runtime.torch_runner import PlainRunner

    return PlainRunner(build(spec, files), device)


def _onnx_runner(
    spec: EncoderSpec, device: Device, files: FileSource, build: Builder, precision: str
) -> OnnxRunner:
    """Tried at every start: the cache may come from another processor, or another runtime."""
    entry = exported_network(spec, files, build)
    runner = OnnxRunner(entry / GRAPH, precision, device)
    trials, expected = read_trials(entry)
    found = cosines(np.concatenate(runner.run(trials)), expected)
    if not found.min() >= _LEAST_COSINE[precision]:
        raise DeviceFault("its vectors differ from torch's")
    return runner
