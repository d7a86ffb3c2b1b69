"""What counts as a photo, as far as its first bytes can tell, and why one may fail."""

import math
import re
import struct
from collections.abc import Sequence
from enum import StrEnum

from thali_schema import limits

NOT_A_PHOTO = "the file is not a JPEG, PNG, WebP, AVIF, HEIC, GIF, BMP or TIFF photo"
TOO_MANY_PIXELS = f"the photo has more than {limits.PHOTO_PIXELS // 10**6} megapixels"
TOO_MUCH_MEMORY = "the photo takes too much memory to read"
TOO_SLOW = "the photo takes too long to read"
DAMAGED = "the photo is damaged or cut short"
LOSS_FIELD = "photo_cut_short"
_SIGNATURE = re.compile(
    rb"""
      \xff\xd8\xff  # JPEG
    | \x89PNG\r\n\x1a\n (?: ....IHDR (?P<png_size>.{8}) )?
    | RIFF....WEBP
    | ....ftyp (?: avi[fs] | he[iv][cxms] | mif1 | msf1 )  # AVIF and HEIC
    | GIF8[79]a (?P<gif_size>.{4})
    | BM
    | (?: II | MM ) (?: [*+]\x00 | \x00[*+] )  # TIFF
    """,
    re.VERBOSE | re.DOTALL,
)


class Loss(StrEnum):
    """What a photo lacks whose file is cut short. The values are stored."""

    NEARLY_WHOLE = "nearly whole"
    BLURRED = "blurred"
    PART_MISSING = "part missing"


def unpadded(data: bytes) -> bytes:
    """A broken download leaves zeros for a JPEG's end, which would decode as a pattern."""
    return data.rstrip(b"\0") if data.startswith(b"\xff\xd8") else data


def fullest_copies(files: Sequence[bytes]) -> list[bytes]:
    """For each file, itself, or the one among them of which it is only the beginning."""
    longest_first = sorted(files, key=lambda file: -len(unpadded(file)))
    return [
        next(other for other in longest_first if other.startswith(start)) if start else start
        for start in map(unpadded, files)
    ]


def check_photo(data: bytes) -> str | None:
    """Why the photo is refused. One that passes can still fail when it is decoded.

    It reads 24 bytes at most: a whole header can cost as much as the pixels, or crash its parser.
    """
    if not data:
        return "the photo is empty"
    if len(data) > limits.PHOTO_BYTES:
        return f"the photo is larger than {limits.PHOTO_BYTES // 2**20} MB"
    if not (start := _SIGNATURE.match(data)):
        return NOT_A_PHOTO
    for size, layout in ((start["png_size"], ">II"), (start["gif_size"], "<HH")):
        if size and math.prod(struct.unpack(layout, size)) > limits.PHOTO_PIXELS:
            return TOO_MANY_PIXELS
    return None
