"""What a decoder can be asked for. Each job takes a photo's file and gives something small.

Call them only through `Decoders.run`: on their own they have no bounds.
"""

import io
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from thali.decoding.reading import Fields, decode, opened, read_photo
from thali.domain import phash

_SHARPNESS_SIZE = (224, 224)
_MOST_ELONGATED = 20  # or a thin strip would keep all its pixels


@dataclass(frozen=True, slots=True)
class Square:
    """The shape of a network's input."""

    side: int
    resize: int  # the shorter side before a centre crop; 0 squeezes the whole photo in
    resample: str

    @property
    def shortest_side(self) -> int:
        return max(self.side, self.resize)

    def of(self, photo: Image.Image) -> Image.Image:
        box = None
        if self.resize:
            kept = min(photo.size) * self.side / self.shortest_side
            left, top = (photo.width - kept) / 2, (photo.height - kept) / 2
            box = (left, top, min(left + kept, photo.width), min(top + kept, photo.height))
        return photo.resize((self.side, self.side), Image.Resampling[self.resample.upper()], box)


def network_input(
    data: bytes, shape: Square, with_position: bool
) -> tuple[Fields, NDArray[np.uint8]]:
    """The fields that a photo adds to its complaint, and its pixels: side × side × RGB."""
    photo = read_photo(data, shape.shortest_side, with_position=with_position)
    square = shape.of(photo.image)
    measured: Fields = {
        "photo_sharpness": sharpness(square),
        phash.FIELD: phash.phash_of(photo.image),
    }
    return photo.fields | measured, np.asarray(square)


def clean_jpeg(data: bytes, longest_side: int = 2048) -> bytes:
    """The pixels alone, upright: no EXIF, XMP or comment."""
    with opened(data) as image:
        scale = min(1.0, longest_side / max(image.size))
        image.draft("RGB", (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        clean = decode(image, with_filler=True).image
        clean.thumbnail((longest_side, longest_side))
        return _jpeg(clean, quality=88)


def training_jpeg(data: bytes, shortest_side: int) -> bytes:
    """A quarter larger than the network needs, which leaves room for random crops."""
    photo = read_photo(data, shortest_side).image
    side = 1.25 * shortest_side
    scale = min(1.0, side / min(photo.size), _MOST_ELONGATED * side / max(photo.size))
    photo.thumbnail((max(1, photo.width * scale), max(1, photo.height * scale)))
    return _jpeg(photo, quality=92)


def try_reading(data: bytes) -> None:
    read_photo(data, shortest_side=1)


def sharpness(image: Image.Image) -> float:
    """The spread of the Laplacian, in grey levels, at one size so that photos can be compared."""
    small = image.resize(_SHARPNESS_SIZE, Image.Resampling.BILINEAR)
    grey = np.asarray(small.convert("L"), np.float32)
    around = grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:]
    return round(float((around - 4 * grey[1:-1, 1:-1]).std()), 1)


def _jpeg(image: Image.Image, quality: int) -> bytes:
    image.info = {}
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()
