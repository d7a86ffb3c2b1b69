"""The text network: a checkpoint, its adapter and its tagger if it has them, and the pooling.

A CPU worker with a warm cache imports this module, so torch is imported only inside the builders.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from thali.domain.evidence import FileSource
from thali.encoders.runtime.network import Batch, Network
from thali_schema.models import EncoderSpec

ADAPTER_FILE = "adapter.safetensors"
TAGGER_FILE = "tagger.safetensors"


def build_text_network(spec: EncoderSpec, files: FileSource) -> Network:
    from safetensors.torch import load
    from torch import nn

    from thali.encoders.checkpoints import merge_adapter, stored_transformer
    from thali.encoders.text.pooling import PooledTransformer

    body = stored_transformer(spec, files)
    if hasattr(body, "pooler"):
        body.pooler = None
    if ADAPTER_FILE in spec.files:
        merge_adapter(body, files(spec.files[ADAPTER_FILE]))
    tagger = None
    if TAGGER_FILE in spec.files:
        weights = load(files(spec.files[TAGGER_FILE]))
        tagger = nn.Linear(weights["weight"].shape[1], len(weights["weight"]))
        tagger.load_state_dict(weights)
    vocabulary = body.get_input_embeddings().num_embeddings
    example, check = _dummy_batch(2, 8, vocabulary), _dummy_batch(4, 14, vocabulary)
    module = PooledTransformer(body, tagger)
    tags = tagger.out_features if tagger else 0
    return Network(module, example, dynamic_axes=(0, 1, 2), check_batches=[check], logit_rows=tags)


def build_text_int8(spec: EncoderSpec, files: FileSource) -> Network:
    from thali.encoders.text.bert_int8 import Int8Bert
    from thali.encoders.text.pooling import PooledTransformer

    network = build_text_network(spec, files)
    float32 = cast(PooledTransformer, network.module)
    int8 = PooledTransformer(Int8Bert(float32.body), float32.tagger)
    return replace(network, module=int8, reference=float32)


def _dummy_batch(windows: int, tokens: int, vocabulary: int) -> Batch:
    """Random windows of unequal length. Each output row pools one of the first few tokens."""
    mask = np.tri(windows, tokens, tokens - windows, np.int64)
    ids = np.random.default_rng(0).integers(vocabulary // 20, vocabulary // 4, mask.shape) * mask
    return ids, mask, np.tile(np.eye(windows + 1, tokens, dtype=np.float32), (windows, 1, 1))
