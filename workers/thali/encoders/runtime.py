"""Runs any encoder's network in the fastest way that its device has."""

import os

from thali.encoders.devices import Device, pick_device
from thali.encoders.network import Batch, Builder, Network, Runner
from thali.errors import SetupError
from thali.evidence import FileSource
from thali_schema.models import EncoderSpec

__all__ = ["Batch", "Builder", "Device", "Network", "Runner", "load_runner", "pick_device"]

PRECISIONS = ("auto", "int8", "wide", "float32")
"""The fastest that passes its check; int8 even if it is no faster; never int8; plain torch."""


def load_runner(spec: EncoderSpec, device: Device, files: FileSource, build: Builder) -> Runner:
    """On a CPU, `build` is called once per machine, in a child process."""
    precision = os.environ.get("THALI_PRECISION") or "auto"
    if precision not in PRECISIONS:
        raise SetupError(f"THALI_PRECISION is '{precision}': use {', '.join(PRECISIONS)}")
    if precision == "float32":
        from thali.encoders.torch_runner import PlainRunner

        return PlainRunner(build(spec, files), device)
    if device.is_cuda:
        from thali.encoders.cuda_runner import faithful_runner

        return faithful_runner(lambda: build(spec, files), device)
    from thali.encoders.compiling import compiled_network
    from thali.encoders.openvino_runner import OpenVinoRunner

    return OpenVinoRunner(compiled_network(spec, files, build, precision), device)
