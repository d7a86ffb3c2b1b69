"""SigLIP's vision tower for CPUs: int8 products, and fewer tokens in its later layers.

It reads one photo at a time. After any change here, run `python -m benchmarks.gate`.
"""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from thali.encoders.image.backbone import Backbone
from thali.encoders.image.token_merging import merge_tokens
from thali.encoders.runtime.quantizing import (
    Channels,
    Int8Linear,
    PerTokenInt8Linear,
    calibrate,
    runtime_operator,
    smooth,
)

# How many of the 196 tokens each layer merges away. Early layers bear it worst.
_MERGED = (0, 0, 0, 0, 8, 12, 13, 13, 13, 12, 10, 0)
# From this layer on, the pooling head can tell which tokens it will attend to.
_FIRST_FORESEEN = 8
_LEAST_ATTENTION = 0.05  # of the mean, so that no token counts as worthless


class Int8Tower(nn.Module):
    def __init__(self, tower: Backbone, calibration: Tensor) -> None:
        super().__init__()
        vision: Any = tower.body
        vision = getattr(vision, "vision_model", vision)  # early transformers 5 wraps it
        layers = vision.encoder.layers
        if len(layers) != len(_MERGED):
            raise ValueError(
                f"the int8 tower is tuned for {len(_MERGED)} layers, not {len(layers)}"
            )
        linear = (each for each in layers.modules() if isinstance(each, nn.Linear))
        seen = calibrate(linear, lambda: tower(calibration))
        self.mean, self.std = tower.mean, tower.std
        self.embeddings = vision.embeddings
        blocks = [_Block(layer, seen, first=n == 0) for n, layer in enumerate(layers)]
        self.blocks: Any = nn.ModuleList(blocks)
        self.pooling = _Pooling(vision.post_layernorm, vision.head)

    def forward(self, pixels: Tensor) -> Tensor:
        tokens = self.embeddings((pixels.permute(0, 3, 1, 2) - self.mean) / self.std)[0]
        patches = len(tokens)
        sizes = torch.ones(patches)
        for number, (block, count) in enumerate(zip(self.blocks, _MERGED, strict=True)):
            tokens = block.attend(tokens, sizes if len(sizes) < patches else None)
            if count:
                weights = sizes
                if number >= _FIRST_FORESEEN:
                    attention = self.pooling.shares(tokens) * patches + _LEAST_ATTENTION
                    weights = sizes * attention.sqrt()
                tokens, sizes = merge_tokens(tokens, sizes, weights, count)
            tokens = block.feed_forward(tokens)
        return nn.functional.normalize(self.pooling(tokens, sizes)[None])


class _Block(nn.Module):
    def __init__(self, original: Any, seen: dict[nn.Module, Channels], *, first: bool) -> None:
        super().__init__()
        layer = deepcopy(original)
        attention, mlp = layer.self_attn, layer.mlp
        qkv = [attention.q_proj, attention.k_proj, attention.v_proj]
        smooth(layer.layer_norm1, qkv, seen[original.self_attn.q_proj])
        smooth(attention.v_proj, [attention.out_proj], seen[original.self_attn.out_proj])
        smooth(layer.layer_norm2, [mlp.fc1], seen[original.mlp.fc1])
        self.heads, self.gelu = attention.num_heads, mlp.activation_fn
        self.norm1, self.norm2 = layer.layer_norm1, layer.layer_norm2
        self.qkv = nn.ModuleList(map(Int8Linear, qkv))
        # Rounded like the others, these two of the first block would cost more than all the rest.
        self.out = attention.out_proj if first else Int8Linear(attention.out_proj)
        self.fc1 = PerTokenInt8Linear(mlp.fc1) if first else Int8Linear(mlp.fc1)
        self.fc2 = PerTokenInt8Linear(mlp.fc2, after_gelu=seen[original.mlp.fc2])

    def attend(self, tokens: Tensor, sizes: Tensor | None) -> Tensor:
        """A merged token draws the attention of all the patches that it stands for."""
        normed = self.norm1(tokens)[None]
        bias = None if sizes is None else sizes.log().expand(1, 1, len(sizes), -1)
        inputs = [*(project(normed) for project in self.qkv), None, None, bias]
        mixed = runtime_operator("MultiHeadAttention", inputs, normed.shape, num_heads=self.heads)
        change: Tensor = self.out(mixed[0])
        return tokens + change

    def feed_forward(self, tokens: Tensor) -> Tensor:
        change: Tensor = self.fc2(self.gelu(self.fc1(self.norm2(tokens))))
        return tokens + change


class _Pooling(nn.Module):
    """SigLIP's pooling head, rearranged: with one fixed query, no token needs a key or a value."""

    def __init__(self, token_norm: nn.Module, head: Any) -> None:
        super().__init__()
        attention = head.attention
        by_head = (3, attention.num_heads, -1)
        query, key, value = attention.in_proj_weight.data.unflatten(0, by_head)
        query_bias, _, value_bias = attention.in_proj_bias.data.unflatten(0, by_head)
        probe = (query @ head.probe.data.flatten() + query_bias) / attention.head_dim**0.5
        self.probes = torch.einsum("hd,hdc->ch", probe, key).contiguous()
        self.value, self.value_bias = value.mT.contiguous(), value_bias.flatten().clone()
        self.token_norm, self.out = token_norm, attention.out_proj
        self.norm, self.mlp = head.layernorm, head.mlp

    def shares(self, tokens: Tensor) -> Tensor:
        """The attention that each token would get if it were pooled now."""
        scores: Tensor = self.token_norm(tokens) @ self.probes
        return scores.T.softmax(1).mean(0)

    def forward(self, tokens: Tensor, sizes: Tensor) -> Tensor:
        normed = self.token_norm(tokens)
        means = ((normed @ self.probes).T + sizes.log()).softmax(1) @ normed
        pooled = self.out((means[:, None] @ self.value).flatten() + self.value_bias)
        vector: Tensor = pooled + self.mlp(self.norm(pooled))
        return vector
