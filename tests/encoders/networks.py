"""Small networks, in a module that the exporting child process can import."""

from dataclasses import replace

import numpy as np

from thali.encoders.runtime.network import Network
from thali_schema.models import EncoderSpec

SPEC = EncoderSpec(modality="text", kind="small", source="small", files={"seed": "digest"})
FILES = {"digest": b"7"}.__getitem__


def batch(rows, tokens=6, seed=0):
    """Two channels are far larger than the rest, as in a real transformer."""
    values = np.random.default_rng(seed).normal(size=(rows, tokens, 32)).astype(np.float32)
    values[..., :2] = values[..., :2] * 12 + 30
    return (values,)


def build_small(spec, files):
    import torch

    torch.manual_seed(int(files(spec.files["seed"])))
    layers = [torch.nn.Linear(32, 64), torch.nn.GELU(), torch.nn.Linear(64, 16)]
    layers[0].weight.data[:, :2] /= 40

    class Pooled(torch.nn.Sequential):
        def forward(self, tokens):
            return super().forward(tokens).mean(1)

    return Network(
        Pooled(*layers), batch(2), dynamic_axes=(0, 1), check_batches=[batch(3, tokens=4)]
    )


def build_inaccurate(spec, files):
    """Stands for a faster network that this processor computes wrongly."""
    wrong = build_small(spec, lambda _: b"8")
    return replace(wrong, reference=build_small(spec, files).module)


def build_unexportable(spec, files):
    """It branches on its input's values, which no graph can."""
    network = build_small(spec, files)
    network.module.register_forward_hook(lambda _, __, out: out if out.isfinite().all() else -out)
    return network


def build_replayable(spec, files):
    return Network(build_small(spec, files).module, batch(2), replayable=True)


def build_overflowing(spec, files):
    """Its first layer's output is past what half precision holds."""
    module = build_small(spec, files).module
    module[0].weight.data *= 1e5
    module[2].weight.data /= 1e5
    return Network(module, batch(2), dynamic_axes=(0, 1), check_batches=[batch(3, tokens=4)])


def build_nothing(spec, files):
    raise OSError("the checkpoint is missing")


def expected(given):
    import torch

    with torch.no_grad():
        return build_small(SPEC, FILES).module(torch.tensor(given[0])).numpy()


def cosines(one, other):
    return (one * other).sum(1) / np.linalg.norm(one, axis=1) / np.linalg.norm(other, axis=1)
