"""Small files that cost a decoder far more than their size suggests."""

import io
import struct
import zlib
from functools import cache

import numpy as np
from PIL import Image


def encoded(image, form="JPEG", **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


@cache
def slow_jpeg(scans=100_000):
    """A progressive JPEG that repeats its last scan. Each is one more pass over all its blocks."""
    data = encoded(Image.new("L", (4000, 4000)), progressive=True)
    last_scan = data[data.rindex(b"\xff\xda") : -2]
    return data[:-2] + last_scan * scans + data[-2:]


def _chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def slow_png(chunks=20_000):
    """Its header has this many colour profiles, and each unpacks to a megabyte."""
    data = encoded(Image.new("RGB", (8, 8)), "PNG")
    profile = _chunk(b"iCCP", b"p\0\0" + zlib.compress(bytes(1_000_000)))
    return data[:33] + profile * chunks + data[33:]


@cache
def vast_png():
    """120 megapixels in 15 kB."""
    header = _chunk(b"IHDR", struct.pack(">IIBBBBB", 12_000, 10_000, 1, 0, 0, 0, 0))
    rows = _chunk(b"IDAT", zlib.compress(bytes(1_501 * 10_000)))
    return b"\x89PNG\r\n\x1a\n" + header + rows + _chunk(b"IEND", b"")


@cache
def speckled():
    """Orange, with detail all over, so that a share of its file holds that share of its rows."""
    noise = np.random.default_rng(0).integers(-40, 40, (200, 160, 1))
    return Image.fromarray((noise + np.array([210, 130, 50])).astype(np.uint8)).resize((640, 800))
