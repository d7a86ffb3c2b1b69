"""The parts of the int8 vision tower, on small made-up layers."""

import numpy as np
import pytest
import torch
from torch import nn

from tests.encoders.networks import cosines
from thali.encoders.image.siglip_int8 import merge_tokens
from thali.encoders.runtime.devices import Device
from thali.encoders.runtime.onnx_runner import OnnxRunner
from thali.encoders.runtime.quantizing import (
    Int8Linear,
    PerTokenInt8Linear,
    calibrate,
    quantize_weights,
    smooth,
)

pytestmark = pytest.mark.model


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def exported(tmp_path):
    def run(module, tokens):
        file = tmp_path / "network.onnx"
        torch.onnx.export(module.eval(), (tokens,), file, dynamo=True, verbose=False)
        return OnnxRunner(file, "int8", Device("cpu", 1)).run([(tokens.numpy(),)])[0]

    return run


def test_smoothing_changes_no_answer_and_lets_int8_bear_outlier_channels(exported):
    norm, linear = nn.LayerNorm(64), nn.Linear(64, 32)
    norm.weight[:2], norm.bias[:2] = 200, 500
    linear.weight[:, :2] /= 200
    plain, tokens = nn.Sequential(norm, linear), torch.randn(50, 64)
    expected = plain(tokens).numpy()
    assert cosines(exported(nn.Sequential(norm, Int8Linear(linear)), tokens), expected).min() < 0.9

    smooth(norm, [linear], calibrate([linear], lambda: plain(torch.randn(500, 64)))[linear])
    np.testing.assert_allclose(plain(tokens), expected, atol=1e-4)
    found = exported(nn.Sequential(norm, Int8Linear(linear)), tokens)
    assert cosines(found, expected).min() > 0.999


@pytest.mark.parametrize("after_gelu", [True, False])
def test_a_token_far_beyond_calibration_is_not_clipped_and_drowns_no_other(exported, after_gelu):
    linear, activate = nn.Linear(64, 32), nn.GELU() if after_gelu else nn.Identity()
    stats = calibrate([linear], lambda: linear(activate(torch.randn(500, 64))))[linear]
    tokens = activate(torch.randn(50, 64))
    tokens[0, 5] = 900
    found = exported(PerTokenInt8Linear(linear, after_gelu=after_gelu, mean=stats.mean), tokens)
    expected = linear(tokens).numpy()
    errors = np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)
    assert errors.max() < 0.02


def test_the_largest_inputs_overflow_no_sum_of_two_products(exported):
    linear = nn.Linear(64, 32)
    linear.weight[:16] = linear.weight[:16].abs()
    linear.weight[0] = 1
    integers = quantize_weights(linear.weight)[0].int()
    assert (integers[:, 1:] + integers[:, :-1]).abs().max() * 255 < 2**15
    assert integers.abs().max() > 63
    tokens = torch.ones(8, 64)
    found = exported(Int8Linear(linear), tokens)
    np.testing.assert_allclose(found, linear(tokens), rtol=0.01, atol=0.02)


def test_choosing_no_layer_or_one_that_never_runs_is_an_error():
    used, unused = nn.Linear(4, 4), nn.Linear(4, 4)
    for layers, message in (([], "0 of the 0"), ([used, unused], "1 of the 2")):
        with pytest.raises(ValueError, match=message):
            calibrate(layers, lambda: used(torch.ones(2, 4)))


def test_merging_keeps_the_mean_and_a_lone_odd_token():
    tokens = torch.randn(1, 16) + 0.05 * torch.randn(40, 16)
    tokens[3] += 1
    sizes = torch.ones(40)
    merged = tokens
    for _ in range(3):
        merged, sizes = merge_tokens(merged, sizes, sizes, 12)
    assert (merged.shape, sizes.sum()) == ((4, 16), 40)
    torch.testing.assert_close(sizes @ merged, tokens.sum(0))
    assert any(torch.equal(token, tokens[3]) for token in merged)


def test_the_identical_tokens_of_a_blank_photo_merge_into_themselves():
    merged, sizes = merge_tokens(torch.ones(20, 8), torch.ones(20), torch.ones(20), 9)
    torch.testing.assert_close(merged, torch.ones(11, 8))
    assert sizes.sum() == 20
