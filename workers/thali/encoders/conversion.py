"""The child process that turns a torch network into a compiled OpenVINO file."""

import io
import os
import pickle
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import torch

from thali.encoders.network import Network
from thali.encoders.openvino_runner import import_openvino, lane_settings


def convert(network: Network) -> Any:
    """The network as an OpenVINO graph."""
    openvino = import_openvino()
    example = tuple(torch.tensor(array) for array in network.example)
    inputs = [
        (
            [-1 if axis in network.free_axes else size for axis, size in enumerate(array.shape)],
            openvino.Type(array.dtype),
        )
        for array in network.example
    ]
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):  # tracing warns at every `if`
        return openvino.convert_model(network.module.eval(), example_input=example, input=inputs)


def save_compiled(graph: Any, target: Path) -> None:
    hint = "bf16" if target.suffix == ".bfloat16" else "f32"
    settings = lane_settings(1) | {"INFERENCE_PRECISION_HINT": hint}
    compiled = import_openvino().Core().compile_model(graph, "CPU", settings)
    blob = io.BytesIO()
    compiled.export_model(blob)
    with target.open("wb") as file:
        file.write(blob.getbuffer())
        os.fsync(file.fileno())


def main() -> int:
    """Standard output carries the cause of a failure, and nothing else."""
    try:
        with redirect_stdout(sys.stderr):
            spec, contents, build, target = pickle.load(sys.stdin.buffer)
            save_compiled(convert(build(spec, contents.__getitem__)), target)
    except Exception as error:
        print(error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
