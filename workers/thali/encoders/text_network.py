"""The text network: a checkpoint, its adapter if it has one, and the pooling."""

from typing import TYPE_CHECKING

import numpy as np

from thali.encoders.network import Network
from thali.evidence import FileSource
from thali_schema.models import EncoderSpec

if TYPE_CHECKING:
    import torch

ADAPTER_FILE = "adapter.safetensors"


def build_text_network(spec: EncoderSpec, files: FileSource) -> Network:
    import torch
    from transformers import AutoModel

    class Pooled(torch.nn.Module):
        def __init__(self, body: torch.nn.Module) -> None:
            super().__init__()
            self.body = body

        def forward(
            self, ids: torch.Tensor, mask: torch.Tensor, weights: torch.Tensor
        ) -> torch.Tensor:
            return torch.bmm(weights, self.body(input_ids=ids, attention_mask=mask)[0])

    body = AutoModel.from_pretrained(spec.source, revision=spec.revision, dtype=torch.float32)
    if hasattr(body, "pooler"):
        body.pooler = None
    if ADAPTER_FILE in spec.files:
        merge_adapter(body, files(spec.files[ADAPTER_FILE]))
    mask = np.tri(2, 8, 6, np.int64)
    example = (mask * 5, mask, np.full((2, 3, 8), 1 / 8, np.float32))
    return Network(Pooled(body), example, free_axes=(0, 1, 2))


def merge_adapter(body: "torch.nn.Module", adapter: bytes) -> None:
    """Add `NAME/up @ NAME/down` to each parameter NAME."""
    from safetensors.torch import load

    tensors = load(adapter)
    for name in {key.rpartition("/")[0] for key in tensors}:
        change = tensors[f"{name}/up"].float() @ tensors[f"{name}/down"].float()
        body.get_parameter(name).data += change
