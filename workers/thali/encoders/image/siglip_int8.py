"""SigLIP's vision tower for CPUs: int8 matrix products, and token merging in its later layers.

It reads one photo at a time. After any change here, run `python -m benchmarks.accuracy`.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPooling

from thali.encoders.runtime.quantizing import (
    ChannelStats,
    Int8Linear,
    PerTokenInt8Linear,
    calibrate,
    runtime_operator,
    smooth,
)

# How many of the 196 tokens each layer merges away. Merging early costs the most accuracy.
_MERGED = (0, 0, 0, 0, 8, 12, 13, 13, 13, 12, 10, 0)
# From this layer on, the pooling head's attention predicts which tokens matter.
_FIRST_WEIGHTED_LAYER = 8
_MIN_ATTENTION = 0.05  # as a share of the mean, so that no token's weight is zero


class Int8Tower(nn.Module):
    """Stands in for `vision` in a `Backbone`. `run` must pass the calibration photos through it."""

    def __init__(self, vision: Any, run: Callable[[], object]) -> None:
        super().__init__()
        vision = getattr(vision, "vision_model", vision)  # early transformers 5 wraps it
        layers = vision.encoder.layers
        if len(layers) != len(_MERGED):
            raise ValueError(
                f"the int8 tower is tuned for {len(_MERGED)} layers, not {len(layers)}"
            )
        linear = (each for each in layers.modules() if isinstance(each, nn.Linear))
        stats = calibrate(linear, run)
        self.embeddings = vision.embeddings
        blocks = [_Block(layer, stats, first=n == 0) for n, layer in enumerate(layers)]
        self.blocks: Any = nn.ModuleList(blocks)
        self.pooling = _Pooling(vision.post_layernorm, vision.head)

    def forward(self, pixel_values: Tensor) -> BaseModelOutputWithPooling:
        tokens = self.embeddings(pixel_values)[0]
        patches = len(tokens)
        sizes = torch.ones(patches)
        for number, (block, count) in enumerate(zip(self.blocks, _MERGED, strict=True)):
            tokens = block.attend(tokens, sizes if len(sizes) < patches else None)
            if count:
                weights = sizes
                if number >= _FIRST_WEIGHTED_LAYER:
                    attention = self.pooling.attention(tokens) * patches + _MIN_ATTENTION
                    weights = sizes * attention.sqrt()
                tokens, sizes = merge_tokens(tokens, sizes, weights, count)
            tokens = block.feed_forward(tokens)
        return BaseModelOutputWithPooling(tokens[None], self.pooling(tokens, sizes)[None])


class _Block(nn.Module):
    def __init__(self, original: Any, stats: dict[nn.Module, ChannelStats], *, first: bool) -> None:
        super().__init__()
        layer = deepcopy(original)
        attention, mlp = layer.self_attn, layer.mlp
        qkv = [attention.q_proj, attention.k_proj, attention.v_proj]
        smooth(layer.layer_norm1, qkv, stats[original.self_attn.q_proj])
        smooth(attention.v_proj, [attention.out_proj], stats[original.self_attn.out_proj])
        smooth(layer.layer_norm2, [mlp.fc1], stats[original.mlp.fc1])
        self.heads, self.gelu = attention.num_heads, mlp.activation_fn
        self.norm1, self.norm2 = layer.layer_norm1, layer.layer_norm2
        self.qkv = nn.ModuleList(map(Int8Linear, qkv))
        # In the first block, plain int8 in these two would lose more accuracy than all the rest.
        self.out = attention.out_proj if first else Int8Linear(attention.out_proj)
        self.fc1 = PerTokenInt8Linear(mlp.fc1) if first else Int8Linear(mlp.fc1)
        self.fc2 = PerTokenInt8Linear(mlp.fc2, after_gelu=True, mean=stats[original.mlp.fc2].mean)

    def attend(self, tokens: Tensor, sizes: Tensor | None) -> Tensor:
        """Proportional attention: a merged token counts once for each patch that it stands for."""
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
    """SigLIP's pooling head. Its one query is fixed, so no per-token keys or values are needed."""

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

    def attention(self, tokens: Tensor) -> Tensor:
        """The attention that each token would get if it were pooled now."""
        scores: Tensor = self.token_norm(tokens) @ self.probes
        return scores.T.softmax(1).mean(0)

    def forward(self, tokens: Tensor, sizes: Tensor) -> Tensor:
        normed = self.token_norm(tokens)
        means = ((normed @ self.probes).T + sizes.log()).softmax(1) @ normed
        pooled = self.out((means[:, None] @ self.value).flatten() + self.value_bias)
        vector: Tensor = pooled + self.mlp(self.norm(pooled))
        return vector


def merge_tokens(
    tokens: Tensor, sizes: Tensor, weights: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    """Merges the most similar tokens, and returns `count` fewer tokens with their sizes.

    This is Token Merging (Bolya et al. 2023), with pairs chosen by Ward's criterion. A small thing
    that is unlike its surroundings, such as an insect in rice, is therefore merged last.
    `sizes` counts the patches that each token stands for. `weights` says how much each matters.
    """
    positions = torch.arange(len(tokens))
    products = tokens @ tokens.T
    squares = products[positions, positions]
    costs = (squares[:, None] + squares - 2 * products) / (1 / weights[:, None] + 1 / weights)
    # Only later tokens count as partners, or both tokens of a close pair would be removed.
    cheapest = (costs + (positions[:, None] >= positions) * 1e30).amin(1)
    order = cheapest.topk(len(tokens), largest=False).indices
    merged, kept = order[:count], order[count:]

    targets = costs[merged].T[kept].argmin(0)
    joining = (targets == positions[:-count, None]) * sizes[merged]
    new_sizes = sizes[kept] + joining.sum(1)
    own = tokens[kept] * (sizes[kept] / new_sizes)[:, None]
    return torch.addmm(own, joining / new_sizes[:, None], tokens[merged]), new_sizes
