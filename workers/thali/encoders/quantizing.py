"""Moves a transformer's matrix products to 8-bit integers, where they can bear it.

Each input channel gets a range of its own, folded into the weights, so that a few loud channels do
not drown the rest. The bias takes up the mean error of the rounded weights.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thali.encoders.network import Batch
from thali.encoders.openvino_runner import import_openvino, lane_settings
from thali.evidence import Floats

_STEPS = 255
# A few photos never show a channel's whole range, and clipping costs far more than rounding.
_HEADROOM = 1.35
_LEAST_RANGE_QUANTILE = 0.9
# Past this ratio of the loudest channel to the usual ones, a product writes the "register" tokens
# that all later attention leans on, and rounding it ruins the vector.
_LOUDEST = 40
_GELU_LOWEST = -0.17


@dataclass(frozen=True, slots=True)
class _Channels:
    lowest: Floats
    highest: Floats
    mean: Floats


@dataclass(frozen=True, slots=True)
class _Grid:
    """The integer `n` stands for `centre + (n - zero) * step`."""

    centre: Floats
    step: Floats
    zero: int


def quantize(
    graph: Any, samples: Sequence[Batch], keep_wide: Sequence[str], weight_bits: int
) -> None:
    """Changes `graph`, but for layers with any of `keep_wide` in their names."""
    products = [
        node
        for node in graph.get_ordered_ops()
        if _bias_of(node) and not any(name in node.get_friendly_name() for name in keep_wide)
    ]
    seen = _observe(graph, {node.input_value(0) for node in products}, samples)
    rounded: dict[Any, Any] = {}  # queries, keys and values share their input
    for product in products:
        source = product.input_value(0)
        if grid := _grid(seen[source]):
            if source not in rounded:
                rounded[source] = _round_input(source, grid)
            product.input(0).replace_source_output(rounded[source])
            _round_weights(product, seen[source].mean, grid, weight_bits)
    graph.validate_nodes_and_infer_types()


def _bias_of(node: Any) -> Any:
    """The input that takes the bias, if `node` is the product of a linear layer."""
    if node.get_type_name() != "MatMul" or not node.get_attributes()["transpose_b"]:
        return None
    users = [user.get_node() for user in node.output(0).get_target_inputs()]
    if [user.get_type_name() for user in users] != ["Add"] or not _is_constant(node.input(1)):
        return None
    return next(filter(_is_constant, users[0].inputs()), None)


def _is_constant(port: Any) -> bool:
    return bool(port.get_source_output().get_node().get_type_name() == "Constant")


def _observe(graph: Any, sources: set[Any], samples: Sequence[Batch]) -> dict[Any, _Channels]:
    openvino = import_openvino()
    ordered = list(sources)
    probe = openvino.Model(ordered, graph.get_parameters())
    settings = lane_settings(1) | {"INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(probe, "CPU", settings).create_infer_request()
    seen: list[list[Floats]] = [[] for _ in ordered]
    for sample in samples:
        outputs = request.infer(sample, share_outputs=True).to_tuple()
        for own, output in zip(seen, outputs, strict=True):
            rows = output.reshape(-1, output.shape[-1])
            own.append(np.stack([rows.min(0), rows.max(0), rows.mean(0)]))
    return {
        source: _Channels(own[:, 0].min(0), own[:, 1].max(0), own[:, 2].mean(0))
        for source, own in zip(ordered, map(np.stack, seen), strict=True)
    }


def _grid(channels: _Channels) -> _Grid | None:
    """None if this input must stay wide."""
    ranges = channels.highest - channels.lowest
    usual = float(np.quantile(ranges, _LEAST_RANGE_QUANTILE))
    if ranges.max() >= _LOUDEST * usual:
        return None
    if channels.lowest.min() > _GELU_LOWEST - 0.01:
        # After a GELU most values are near zero, which must be exact, and any neuron may fire hard.
        step = np.maximum(ranges, min(ranges.max(), 3 * usual)) * _HEADROOM / _STEPS
        return _Grid(np.zeros_like(step), step, math.ceil(-_GELU_LOWEST / step.min()))
    step = np.maximum(ranges, usual) * _HEADROOM / _STEPS
    return _Grid((channels.lowest + channels.highest) / 2, step, _STEPS // 2)


def _round_input(source: Any, grid: _Grid) -> Any:
    ops = import_openvino().opset13
    steps = ops.multiply(source, 1 / grid.step)
    if grid.centre.any():
        steps = ops.add(steps, -grid.centre / grid.step)
    ends = map(np.float32, (-grid.zero, _STEPS - grid.zero, 0, _STEPS))
    return ops.fake_quantize(steps, *ends, _STEPS + 1).output(0)


def _round_weights(product: Any, mean: Floats, grid: _Grid, bits: int) -> None:
    ops = import_openvino().opset13
    weights = product.input_value(1).get_node().get_data()
    per_step = weights * grid.step
    largest = 2 ** (bits - 1) - 1
    scale = np.maximum(np.abs(per_step).max(1, keepdims=True) / largest, np.float32(1e-12))
    integers = np.rint(per_step / scale).astype(np.int8)
    restored = ops.multiply(ops.convert(ops.constant(integers), np.float32), ops.constant(scale))
    port = _bias_of(product)
    mean_integers = (mean - grid.centre) / grid.step + grid.zero
    shift = weights @ mean - scale[:, 0] * (integers @ mean_integers)
    bias = port.get_source_output().get_node().get_data() + shift
    port.replace_source_output(ops.constant(bias.astype(np.float32)).output(0))
    product.input(1).replace_source_output(restored.output(0))
