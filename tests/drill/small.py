"""A small image network in place of SigLIP2, for runs that do not test the model."""

from unittest.mock import patch

import numpy as np

from thali.encoders.image import encoder
from thali.encoders.runtime.devices import pick_device


class SmallNetwork:
    """Patch embedding, ReLU, mean, projection; untrained. Photos are decoded as always."""

    concurrency = 1
    precision = "float32"

    def __init__(self, spec, *_):
        random = np.random.default_rng(0)
        self._embed = random.standard_normal((16 * 16 * 3, 32), np.float32) / 28
        self._project = random.standard_normal((32, int(spec.options["width"])), np.float32)

    def run(self, batches):
        return [self._forward(pixels) for (pixels,) in batches]

    def _forward(self, pixels):
        rows, side = len(pixels), pixels.shape[1] // 16
        patches = pixels.reshape(rows, side, 16, side, 16, 3).swapaxes(2, 3)
        scaled = patches.reshape(rows, side * side, -1).astype(np.float32) / 127.5 - 1
        vectors = np.maximum(scaled @ self._embed, 0).mean(1) @ self._project
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def use_small_network():
    encoder.load_runner = SmallNetwork


def small_encoder(spec):
    with patch.object(encoder, "load_runner", SmallNetwork):
        return encoder.ImageEncoder(spec, pick_device("cpu", 1), files=None)
