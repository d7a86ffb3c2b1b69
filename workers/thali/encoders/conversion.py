"""Turns a torch network into an OpenVINO graph."""

import pickle
import warnings
from pathlib import Path

from thali.encoders.network import Builder
from thali.encoders.openvino_runner import import_openvino
from thali_schema.models import EncoderSpec

GRAPH = "graph.xml"
INT8_HINTS = "hints.pickle"
TRIAL = "trial.pickle"


def save_graph(spec: EncoderSpec, files: dict[str, bytes], build: Builder, folder: Path) -> None:
    import torch

    torch.set_num_threads(1)  # tracing is little work, and other pools may be busy
    openvino = import_openvino()
    network = build(spec, files.__getitem__)
    example = tuple(torch.tensor(array) for array in network.example)
    inputs = [
        (
            [-1 if axis in network.free_axes else size for axis, size in enumerate(array.shape)],
            openvino.Type(array.dtype),
        )
        for array in network.example
    ]
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):  # tracing warns at every `if`
        graph = openvino.convert_model(network.module.eval(), example_input=example, input=inputs)
        trial = network.trial and (
            network.trial,
            network.module(*map(torch.tensor, network.trial)).numpy(),
        )
    (folder / TRIAL).write_bytes(pickle.dumps(trial))
    openvino.save_model(graph, folder / GRAPH, compress_to_fp16=False)
    (folder / INT8_HINTS).write_bytes(pickle.dumps((network.samples, network.keep_wide)))
