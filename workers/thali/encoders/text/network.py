"""The text network: a checkpoint, its adapter if it has one, and the pooling."""

import numpy as np

from thali.domain.evidence import FileSource
from thali.encoders.runtime.network import Batch, Network
from thali_schema.models import EncoderSpec

ADAPTER_FILE = "adapter.safetensors"


def build_text_network(spec: EncoderSpec, files: FileSource) -> Network:
    from torch import Tensor, nn  # not at the top: a CPU worker with a warm cache skips torch

    from thali.encoders.checkpoints import merge_adapter, stored_transformer

    class PooledTransformer(nn.Module):
        def __init__(self, body: nn.Module) -> None:
            super().__init__()
            self.body = body

        def forward(self, ids: Tensor, mask: Tensor, weights: Tensor) -> Tensor:
            return weights.bmm(self.body(input_ids=ids, attention_mask=mask)[0])

    body = stored_transformer(spec, files)
    if hasattr(body, "pooler"):
        body.pooler = None
    if ADAPTER_FILE in spec.files:
        merge_adapter(body, files(spec.files[ADAPTER_FILE]))
    vocabulary = body.get_input_embeddings().num_embeddings
    example, check = _dummy_batch(2, 8, vocabulary), _dummy_batch(4, 14, vocabulary)
    return Network(PooledTransformer(body), example, dynamic_axes=(0, 1, 2), check_batches=[check])


def _dummy_batch(windows: int, tokens: int, vocabulary: int) -> Batch:
    """Random windows of unequal length. Each output row pools one of the first few tokens."""
    mask = np.tri(windows, tokens, tokens - windows, np.int64)
    ids = np.random.default_rng(0).integers(vocabulary // 20, vocabulary // 4, mask.shape) * mask
    return ids, mask, np.tile(np.eye(windows + 1, tokens, dtype=np.float32), (windows, 1, 1))
