"""Exports a torch network to ONNX, in a child process so that torch's memory is freed after."""

import io
import logging
import os
import pickle
import subprocess
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from thali.domain.errors import SetupError
from thali.domain.evidence import Floats
from thali.encoders.runtime.network import Batch, Builder
from thali_schema.models import EncoderSpec

GRAPH = "network.onnx"  # its weights are in a file beside it, and are memory-mapped
_REFERENCE = "reference.safetensors"
_OPSET = 20  # the first with GELU
_NOT_EXPORTED = 3  # the child's exit code


class NotExported(SetupError):
    """The ONNX export is not available, but torch may still run the network."""


def export(spec: EncoderSpec, files: dict[str, bytes], build: Builder, folder: Path) -> None:
    # Not multiprocessing, whose child would run the user's own script again.
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=pickle.dumps((spec, files, build, folder)),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUTF8": "1"},
    )
    cause = child.stdout.decode().strip() or (
        f"its exporter ended with code {child.returncode}; if memory ran out, give it more, "
        "or share the cache of a larger machine"
    )
    if child.returncode == _NOT_EXPORTED:
        raise NotExported(cause)
    if child.returncode:
        raise SetupError(f"cannot prepare {spec.source}: {cause}")


def read_reference(folder: Path) -> tuple[list[Batch], Floats, int]:
    """The accuracy check's inputs, torch's output for them in float32, and its rows of logits."""
    arrays = load_file(folder / _REFERENCE)
    vectors, logit_rows = arrays.pop("vectors"), int(arrays.pop("logit_rows")[0])
    return list(zip(*(arrays[name] for name in sorted(arrays)), strict=True)), vectors, logit_rows


def _export_here(spec: EncoderSpec, files: dict[str, bytes], build: Builder, folder: Path) -> None:
    import torch

    torch.set_grad_enabled(False)
    network = build(spec, files.__getitem__)
    reference = (network.reference or network.module).eval()
    batches = network.check_batches or [network.example]
    inputs = {f"input{n}": np.stack(each) for n, each in enumerate(zip(*batches, strict=True))}
    vectors = np.concatenate([reference(*map(torch.tensor, batch)).numpy() for batch in batches])
    output = {"vectors": vectors, "logit_rows": np.array([network.logit_rows])}
    # Not `save_file`, which makes a file that other users cannot read.
    (folder / _REFERENCE).write_bytes(save(inputs | output))

    shapes = [
        {axis: torch.export.Dim.DYNAMIC for axis in network.dynamic_axes if axis < array.ndim}
        for array in network.example
    ]
    try:
        with redirect_stderr(io.StringIO()):  # on a failure it prints the whole graph
            program = torch.onnx.export(
                network.module.eval(),
                tuple(map(torch.tensor, network.example)),
                dynamic_shapes=shapes if network.dynamic_axes else None,
                dynamo=True,
                opset_version=_OPSET,
                verbose=False,
            )
    except Exception as error:  # the exporter's errors share no base class
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise NotExported(f"torch cannot export it ({cause})") from error
    assert program
    program.save(folder / GRAPH, external_data=True)


def _run_as_child() -> None:
    """Standard output carries the cause of a failure, and nothing else."""
    logging.disable()  # the exporter's logs would only confuse thali's users
    try:
        with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
            _export_here(*pickle.load(sys.stdin.buffer))
    except KeyboardInterrupt:
        sys.exit(1)
    except Exception as error:
        with suppress(OSError):  # the parent may have been killed
            os.write(sys.stdout.fileno(), str(error).encode())
        sys.exit(_NOT_EXPORTED if isinstance(error, NotExported) else 1)


if __name__ == "__main__":
    _run_as_child()
