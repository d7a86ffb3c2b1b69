"""Linear layers in 8-bit integers, as ONNX Runtime runs them. They compute only once exported.

Quantisation is dynamic: each layer measures the range of its tokens at run time. So nothing
is clipped, even in an input that is unlike those used for calibration.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic

_GELU_MIN = -0.171
_GELU_ZERO_POINT, _CENTRED_ZERO_POINT = 20, 128  # GELU's output is mostly positive


@dataclass(frozen=True, slots=True)
class ChannelStats:
    """Each channel's statistics at a layer's input, measured by calibration."""

    mean: Tensor
    std: Tensor


def calibrate(
    layers: Iterable[nn.Module], run: Callable[[], object]
) -> dict[nn.Module, ChannelStats]:
    """Measures each layer's input during `run`, which must call every one of them."""
    stats: dict[nn.Module, ChannelStats] = {}

    def record(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        tokens = inputs[0].flatten(0, -2)
        stats[layer] = ChannelStats(tokens.mean(0), tokens.std(0))

    given = set(layers)
    with ExitStack() as hooks, torch.no_grad():
        for layer in given:
            hooks.enter_context(layer.register_forward_pre_hook(record))
        run()
    if not given or given != stats.keys():
        raise ValueError(f"calibration reached {len(stats)} of the {len(given)} layers to quantise")
    return stats


@torch.no_grad()
def smooth(source: nn.LayerNorm | nn.Linear, targets: list[nn.Linear], stats: ChannelStats) -> None:
    """Centres and scales each output channel of `source`, and undoes that in `targets`.

    Outlier channels then no longer set the int8 range for all (SmoothQuant, Xiao et al. 2023).
    """
    step = (stats.std / torch.cat([target.weight for target in targets]).norm(dim=0)).sqrt()
    source.weight.movedim(0, -1).div_(step)
    source.bias.sub_(stats.mean).div_(step)
    for target in targets:
        target.bias.add_(target.weight @ stats.mean)
        target.weight.mul_(step)


def quantize_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The int8 weights, and one scale for each output channel.

    Without VNNI, x86 adds the products of two neighbouring channels in 16 bits. So no two
    neighbours may add up to more than 128, which is still much finer than 7-bit weights.
    """
    pairs = weight[:, 1:] + weight[:, :-1]
    largest = torch.maximum(weight.abs().amax(1), pairs.abs().amax(1))
    scale = (largest / 127).clamp(min=1e-12)
    return (weight / scale[:, None]).round().to(torch.int8), scale


class Int8Linear(nn.Module):
    """Per-tensor quantisation: all the tokens share one range."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        integers, self.scale = quantize_weights(layer.weight.data)
        self.integers, self.bias = integers.T.contiguous(), layer.bias.data

    def forward(self, tokens: Tensor) -> Tensor:
        weights = self.integers, self.scale, None, self.bias
        return self._product("DynamicQuantizeMatMul", tokens, *weights)

    def _product(self, operator: str, tokens: Tensor, *more: Tensor | None) -> Tensor:
        shape = (*tokens.shape[:-1], len(self.scale))
        return runtime_operator(operator, [tokens, *more], shape)


class PerTokenInt8Linear(Int8Linear):
    """Each token has a range of its own: slower, for inputs whose tokens differ much in size."""

    def __init__(
        self, layer: nn.Linear, *, after_gelu: bool = False, mean: Tensor | None = None
    ) -> None:
        """Given the input's `mean`, the bias corrects the weights' mean rounding error."""
        super().__init__(layer)
        self.symmetric = not after_gelu
        self.zero_point = _GELU_ZERO_POINT if after_gelu else _CENTRED_ZERO_POINT
        if mean is not None:
            self.bias = self.bias + (layer.weight.data - (self.integers * self.scale).T) @ mean

    def forward(self, tokens: Tensor) -> Tensor:
        sizes = tokens.abs() if self.symmetric else tokens
        step = (sizes.amax(1) / (255 - self.zero_point)).clamp(min=-_GELU_MIN / self.zero_point)
        zeros = torch.full_like(step, self.zero_point, dtype=torch.uint8)
        inputs = tokens, step, zeros
        rounded = symbolic(
            "QuantizeLinear", inputs, {"axis": 0}, dtype=torch.uint8, shape=tokens.shape
        )
        rest = self.integers, torch.tensor(1.0), self.scale, zeros[0]
        return self._product("MatMulIntegerToFloat", rounded, *rest) * step[:, None] + self.bias


def runtime_operator(
    name: str, inputs: Sequence[Tensor | None], shape: Sequence[int], **attributes: int
) -> Tensor:
    """One of ONNX Runtime's own fused operators, with a float32 output."""
    name = f"com.microsoft::{name}"
    return symbolic(name, inputs, {**attributes}, dtype=torch.float32, shape=shape, version=1)
