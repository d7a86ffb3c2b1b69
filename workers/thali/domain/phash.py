"""A perceptual hash, which recognises a photo that was resized or saved again."""

import numpy as np
from PIL import Image

FIELD = "photo_hash"
_SIDE, _FREQUENCIES = 32, 8
_MOST_DIFFERING_BITS = 6


def phash_of(image: Image.Image) -> str:
    """The signs of the picture's 64 lowest frequencies, against their median."""
    grey = np.asarray(image.convert("L").resize((_SIDE, _SIDE), Image.Resampling.BOX), np.float32)
    waves = np.cos(np.outer(np.arange(_FREQUENCIES), np.arange(_SIDE) + 0.5) * np.pi / _SIDE)
    low = waves @ grey @ waves.T
    return np.packbits(low > np.median(low)).tobytes().hex()


def same_picture(first: str, second: str) -> bool:
    return (int(first, 16) ^ int(second, 16)).bit_count() <= _MOST_DIFFERING_BITS
