"""Recovers what arrived of a file that lacks its end.

Pillow's `LOAD_TRUNCATED_IMAGES` would not tell that a file was cut, nor where its filler begins.
"""

import io
import re
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFile

from thali.domain.errors import BadInput
from thali.domain.photos import DAMAGED, Loss

_LEAST_SHARE = 0.1  # of the rows
_NEARLY_ALL = 0.98
_SMOOTHED_ROWS = 64  # in which the library blends a first scan into the filler
_END = b"\xff\xd9"
_SEGMENT = re.compile(rb"\xff[\xc4\xda\xdb\xdd](?P<length>..)?", re.DOTALL)
_SCAN = re.compile(
    rb"\xff\xda\0[\x08\x0a\x0c\x0e] (?: \x01 (?P<component>.) . . (?P<last>.) (?P<bits>.) )?",
    re.VERBOSE | re.DOTALL,
)
_LAST_COEFFICIENT = 63


class Remains(NamedTuple):
    frame: Image.Image  # of the whole size
    box: tuple[int, int, int, int]  # the part of it that is no filler
    loss: Loss


def load(image: Image.Image) -> Remains | None:
    """Decodes the image in place, and gives None, unless its file is cut short."""
    assert isinstance(image, ImageFile.ImageFile)
    file = image.fp
    assert file
    first_scan = file.tell()
    try:
        image.load()
    except (OSError, SyntaxError) as error:
        if not any(words in str(error).lower() for words in ("truncated", "broken png file")):
            raise
    else:
        return None
    if image.format in ("JPEG", "MPO") and image.info.get("progressive"):
        file.seek(0)
        return _of_scans(image, file.read(), first_scan)
    if image.format not in ("JPEG", "MPO", "PNG", "BMP") or image.info.get("interlace"):
        raise BadInput(DAMAGED)
    image.tile = []  # what it has decoded stays, and the other rows are zeros
    return _of_rows(image, filler=0, loss=Loss.NEARLY_WHOLE)


def _of_scans(image: Image.Image, data: bytes, first_scan: int) -> Remains:
    """A progressive JPEG arrives as a blurred picture, which each later scan sharpens."""
    for segment in _SEGMENT.finditer(data, first_scan):
        if segment.start() + 2 + int.from_bytes(segment["length"] or b"\xff") > len(data):
            data = data[: segment.start()]
            break
    frame = Image.open(io.BytesIO(data + _END), formats=["JPEG"])
    scale = round(max(frame.size) / max(image.size))  # at which `image` was to be decoded
    frame.draft("RGB", (max(1, frame.width // scale), max(1, frame.height // scale)))
    frame.load()
    if not (later := list(_SCAN.finditer(data, first_scan))):
        return _of_rows(frame, np.asarray(frame)[-1, -1], Loss.BLURRED, _SMOOTHED_ROWS // scale)
    brightness = bytes([frame.layer[0][0]])  # type: ignore[attr-defined]
    # A scan is whole if another follows it. The last bit of each coefficient cannot be seen.
    is_sharp = any(
        (scan["component"], scan["last"]) == (brightness, bytes([_LAST_COEFFICIENT]))
        and scan["bits"][0] & 0xF <= 1
        for scan in later[:-1]
    )
    return Remains(frame, (0, 0, *frame.size), Loss.NEARLY_WHOLE if is_sharp else Loss.BLURRED)


def _of_rows(frame: Image.Image, filler: object, loss: Loss, margin: int = 0) -> Remains:
    """`loss` is for one that has nearly all its rows. A BMP's arrive from the bottom."""
    rows = np.flatnonzero((np.asarray(frame) != filler).reshape(frame.height, -1).any(1))
    top, bottom = (int(rows[0]), int(rows[-1]) + 1) if len(rows) else (0, 0)
    if frame.format == "BMP" and bottom:
        bottom = frame.height
    else:
        top, bottom = 0, bottom - margin if bottom < frame.height else bottom
    if (share := (bottom - top) / frame.height) < _LEAST_SHARE:
        raise BadInput(DAMAGED)
    box = (0, top, frame.width, bottom)
    return Remains(frame, box, loss if share >= _NEARLY_ALL else Loss.PART_MISSING)
