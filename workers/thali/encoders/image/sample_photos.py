"""The photos on which a faster path is calibrated and tried."""

from pathlib import Path

import numpy as np
from PIL import Image

from thali.encoders.runtime.network import Batch


def sample_photos(side: int) -> list[Batch]:
    """Squares in one strip, from the contributors to Anduin2017/HowToCook (Unlicense)."""
    with Image.open(Path(__file__).with_name("sample_photos.jpg")) as strip:
        count = strip.width // strip.height
        pixels = np.asarray(strip.resize((count * side, side)))
    photos = [photo.copy() for photo in np.split(pixels, count, axis=1)]
    # Screenshots and cut-outs have flat margins, which no photo of a dish shows.
    for photo, shade in zip(photos[::3], (255, 0, 255), strict=False):
        margin = side // 5
        photo[:margin] = photo[-margin:] = photo[:, :margin] = photo[:, -margin:] = shade
    return [(photo[np.newaxis],) for photo in photos]
