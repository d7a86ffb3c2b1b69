"""SimHash: a 256-bit code for a part's vector, by which near ones are found quickly."""

import hashlib
from functools import cache

import numpy as np

from thali.domain.evidence import Floats

BITS = 256


def pooled(rows: Floats) -> Floats:
    """A part's photos or sentences as one vector of length 1."""
    total: Floats = rows.sum(axis=0)
    return total / max(float(np.linalg.norm(total)), 1e-12)


def simhash_of(rows: Floats) -> bytes:
    """The side of each of 256 fixed planes: the share of differing bits estimates the angle."""
    return np.packbits(rows.sum(axis=0) @ _planes(rows.shape[1]) > 0).tobytes()


@cache
def _planes(width: int) -> Floats:
    # From a hash, because codes are stored, and NumPy does not promise the same random numbers.
    noise = np.frombuffer(hashlib.shake_128(b"thali").digest(width * BITS), np.uint8)
    return (noise.astype(np.float32) - np.float32(127.5)).reshape(width, BITS)
