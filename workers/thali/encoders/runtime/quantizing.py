"""Linear layers in 8-bit integers, as ONNX Runtime runs them. They compute only once exported.

Each reads the tokens of one photo, and rounds them within the range that they have at run time. So
nothing is clipped, and a sight that calibration never saw is read as exactly as any other.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic

_GELU_LOWEST = -0.171
_GELU_ZERO, _CENTRED_ZERO = 20, 128  # the integer that stands for 0


@dataclass(frozen=True, slots=True)
class Channels:
    """What calibration saw at a layer's input."""

    mean: Tensor
    std: Tensor


def calibrate(layers: Iterable[nn.Module], run: Callable[[], object]) -> dict[nn.Module, Channels]:
    """The input of each layer during `run`, which must call every one of them."""
    seen: dict[nn.Module, Channels] = {}

    def watch(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        tokens = inputs[0].flatten(0, -2)
        seen[layer] = Channels(tokens.mean(0), tokens.std(0))

    wanted = set(layers)
    with ExitStack() as hooks, torch.no_grad():
        for layer in wanted:
            hooks.enter_context(layer.register_forward_pre_hook(watch))
        run()
    if not wanted or wanted != seen.keys():
        raise ValueError(f"calibration reached {len(seen)} of the {len(wanted)} layers to quantise")
    return seen


@torch.no_grad()
def smooth(source: nn.LayerNorm | nn.Linear, readers: Sequence[nn.Linear], seen: Channels) -> None:
    """Centres and scales each channel that `source` gives, and undoes that in its readers.

    Outlier channels then no longer drown the rest (SmoothQuant, Xiao et al. 2023).
    """
    step = (seen.std / torch.cat([reader.weight for reader in readers]).norm(dim=0)).sqrt()
    source.weight.movedim(0, -1).div_(step)
    source.bias.sub_(seen.mean).div_(step)
    for reader in readers:
        reader.bias.add_(reader.weight @ seen.mean)
        reader.weight.mul_(step)


def round_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The integers, and the scale of each output's.

    Without VNNI, x86 adds the products of two neighbouring channels in 16 bits. So no two
    neighbours may add up to more than 128, which is still much finer than 7-bit weights.
    """
    pairs = weight[:, 1:] + weight[:, :-1]
    largest = torch.maximum(weight.abs().amax(1), pairs.abs().amax(1))
    scale = (largest / 127).clamp(min=1e-12)
    return (weight / scale[:, None]).round().to(torch.int8), scale


class Int8Linear(nn.Module):
    """All the tokens share one range."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        integers, self.scale = round_weights(layer.weight.data)
        self.integers, self.bias = integers.T.contiguous(), layer.bias.data

    def forward(self, tokens: Tensor) -> Tensor:
        weights = self.integers, self.scale, None, self.bias
        return self._product("DynamicQuantizeMatMul", tokens, *weights)

    def _product(self, operator: str, tokens: Tensor, *more: Tensor | None) -> Tensor:
        shape = (*tokens.shape[:-1], len(self.scale))
        return runtime_operator(operator, [tokens, *more], shape)


class PerTokenInt8Linear(Int8Linear):
    """Each token has a range of its own: slower, for inputs whose tokens differ much in size."""

    def __init__(self, layer: nn.Linear, after_gelu: Channels | None = None) -> None:
        super().__init__(layer)
        self.zero = _GELU_ZERO if after_gelu else _CENTRED_ZERO
        if after_gelu:  # its output is not centred, so the bias takes up the weights' mean error
            error = layer.weight.data - (self.integers * self.scale).T
            self.bias = self.bias + error @ after_gelu.mean

    def forward(self, tokens: Tensor) -> Tensor:
        sizes = tokens if self.zero == _GELU_ZERO else tokens.abs()
        step = (sizes.amax(1) / (255 - self.zero)).clamp(min=-_GELU_LOWEST / self.zero)
        zeros = torch.full_like(step, self.zero, dtype=torch.uint8)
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
