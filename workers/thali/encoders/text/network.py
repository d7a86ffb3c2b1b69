"""The text network: a checkpoint, its adapter if it has one, and the pooling."""

from typing import TYPE_CHECKING

import numpy as np

from thali.domain.evidence import FileSource
from thali.encoders.runtime.network import Batch, Network
from thali_schema.models import EncoderSpec

if TYPE_CHECKING:
    import torch

ADAPTER_FILE = "adapter.safetensors"


def build_text_network(spec: EncoderSpec, files: FileSource) -> Network:
    import torch

    from thali.encoders.checkpoints import stored_transformer

    class Pooled(torch.nn.Module):
        def __init__(self, body: torch.nn.Module) -> None:
            super().__init__()
            self.body = body

        def forward(
            self, ids: torch.Tensor, mask: torch.Tensor, weights: torch.Tensor
        ) -> torch.Tensor:
            return torch.bmm(weights, self.body(input_ids=ids, attention_mask=mask)[0])

    body = stored_transformer(spec, files)
    if hasattr(body, "pooler"):
        body.pooler = None
    if ADAPTER_FILE in spec.files:
        merge_adapter(body, files(spec.files[ADAPTER_FILE]))
    words = body.get_input_embeddings().num_embeddings
    example, trial = _made_up(2, 8, words), _made_up(4, 14, words)
    return Network(Pooled(body), example, free_axes=(0, 1, 2), trials=[trial])


def _made_up(windows: int, tokens: int, words: int) -> Batch:
    """Windows of unequal length, each with a row for each of its first few tokens."""
    mask = np.tri(windows, tokens, tokens - windows, np.int64)
    ids = np.random.default_rng(0).integers(words // 20, words // 4, mask.shape) * mask
    return ids, mask, np.tile(np.eye(windows + 1, tokens, dtype=np.float32), (windows, 1, 1))


def merge_adapter(body: "torch.nn.Module", adapter: bytes) -> None:
    """Add `NAME/up @ NAME/down` to each parameter NAME."""
    from safetensors.torch import load

    tensors = load(adapter)
    for name in {key.rpartition("/")[0] for key in tensors}:
        change = tensors[f"{name}/up"].float() @ tensors[f"{name}/down"].float()
        body.get_parameter(name).data += change
