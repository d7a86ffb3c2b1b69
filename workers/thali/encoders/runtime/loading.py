"""Runs any encoder's network in the fastest way that its device has."""

import logging
import threading

import numpy as np

from thali.domain.errors import DeviceFault, SetupError
from thali.domain.evidence import FileSource
from thali.encoders.runtime.cache import delete_partial_downloads, exported_network
from thali.encoders.runtime.devices import Device
from thali.encoders.runtime.exporting import GRAPH, NotExported, read_reference
from thali.encoders.runtime.network import Builder, Network, Runner, cosines
from thali.encoders.runtime.onnx_runner import OnnxRunner
from thali.settings import Settings
from thali_schema.models import EncoderSpec

log = logging.getLogger(__name__)
# Each check input must reach this. They are too few to test int8's mean cosine as well.
_MIN_COSINE = {"int8": 0.97, "float32": 0.99}
# Embedded mode loads its encoders on several threads, and transformers cannot import itself, or
# load a checkpoint, on two at once.
_BUILDING = threading.Lock()


def load_runner(
    spec: EncoderSpec,
    device: Device,
    files: FileSource,
    build: Builder,
    build_int8: Builder | None = None,
) -> Runner:
    """On a CPU, a builder is called once per cache, in a child process."""
    wanted = Settings.from_environment().precision  # "float32" means torch; "wide" rules out int8
    delete_partial_downloads(spec.source)

    def build_here() -> Network:
        with _BUILDING:
            return build(spec, files)

    if wanted != "float32" and device.is_cuda:
        from thali.encoders.runtime.torch_runner import gpu_runner

        return gpu_runner(build_here, device)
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
    from thali.encoders.runtime.torch_runner import TorchRunner

    return TorchRunner(build_here(), device)


def _onnx_runner(
    spec: EncoderSpec, device: Device, files: FileSource, build: Builder, precision: str
) -> OnnxRunner:
    """Checks accuracy at every start, as the cache may come from another processor or runtime."""
    entry = exported_network(spec, files, build)
    runner = OnnxRunner(entry / GRAPH, precision, device)
    batches, expected, logit_rows = read_reference(entry)
    found = cosines(np.concatenate(runner.run(batches)), expected, logit_rows)
    if not found.min() >= _MIN_COSINE[precision]:
        raise DeviceFault("its vectors differ from torch's")
    return runner
