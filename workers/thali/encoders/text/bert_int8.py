"""A BERT-like transformer for CPUs, with int8 matrix products in its later blocks.

Each token has a range of its own, so a text's vectors do not depend on the rest of its batch.
After any change here, run `python -m benchmarks.accuracy`.
"""

from typing import Any

import torch
from torch import Tensor, nn

from thali.encoders.runtime.quantizing import PerTokenInt8Linear, runtime_operator

# Rounding in the first blocks grows in the later ones, and changes too many answers.
_FLOAT_BLOCKS = 3


class Int8Bert(nn.Module):
    """Stands in for `body` in a `PooledTransformer`."""

    def __init__(self, body: Any) -> None:
        super().__init__()
        self.embeddings = body.embeddings
        self.blocks = nn.ModuleList(
            _Block(layer, in_int8=n >= _FLOAT_BLOCKS) for n, layer in enumerate(body.encoder.layer)
        )

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor]:
        tokens, mask = self.embeddings(input_ids=input_ids).flatten(0, 1), attention_mask.int()
        for block in self.blocks:
            tokens = block(tokens, mask)
        return (tokens.view(*input_ids.shape, -1),)


class _Block(nn.Module):
    def __init__(self, layer: Any, *, in_int8: bool) -> None:
        super().__init__()

        def product(linear: nn.Linear, *, after_gelu: bool = False) -> nn.Module:
            return PerTokenInt8Linear(linear, after_gelu=after_gelu) if in_int8 else linear

        attention, mixing = layer.attention.self, layer.attention.output
        self.heads, self.gelu = (
            attention.num_attention_heads,
            layer.intermediate.intermediate_act_fn,
        )
        self.qkv = product(_joined(attention.query, attention.key, attention.value))
        self.out, self.norm1 = product(mixing.dense), mixing.LayerNorm
        self.fc1 = product(layer.intermediate.dense)
        self.fc2 = product(layer.output.dense, after_gelu=True)
        self.norm2 = layer.output.LayerNorm

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        queries, keys, values = self.qkv(tokens).view(*mask.shape, -1).chunk(3, -1)
        inputs = [queries, keys, values, None, mask]
        mixed = runtime_operator("MultiHeadAttention", inputs, queries.shape, num_heads=self.heads)
        tokens = self.norm1(tokens + self.out(mixed.flatten(0, 1)))
        normed: Tensor = self.norm2(tokens + self.fc2(self.gelu(self.fc1(tokens))))
        return normed


def _joined(*layers: nn.Linear) -> nn.Linear:
    """One product for all three, so that their input is quantised once."""
    joined = nn.Linear(layers[0].in_features, sum(layer.out_features for layer in layers))
    joined.weight.data = torch.cat([layer.weight.data for layer in layers])
    joined.bias.data = torch.cat([layer.bias.data for layer in layers])
    return joined
