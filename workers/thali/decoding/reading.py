"""Decodes a photo: upright, at a reduced scale where that is cheap, with what its EXIF says."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from PIL import AvifImagePlugin, ExifTags, Image, UnidentifiedImageError

from thali.decoding import cut_short
from thali.domain.errors import BadInput
from thali.domain.photos import (
    DAMAGED,
    LOSS_FIELD,
    NOT_A_PHOTO,
    TOO_MANY_PIXELS,
    check_photo,
    unpadded,
)
from thali_schema import limits

Fields: TypeAlias = dict[str, str | float]

# Pillow knows many more, and hands some of them to outside programs. JPEG includes MPO.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True, slots=True)
class Photo:
    image: Image.Image  # upright, 8-bit RGB
    fields: Fields  # what its EXIF says, and whether it is cut short


def read_photo(data: bytes, shortest_side: int, *, with_position: bool = False) -> Photo:
    """The first frame, at the smallest scale that is cheap to decode and keeps `shortest_side`."""
    with opened(data) as image:
        image.draft("RGB", (shortest_side, shortest_side))
        return decode(image, with_position)


@cache
def prepare_pillow() -> None:
    import pi_heif  # pillow-heif without its encoder, which is under the GPL

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    AvifImagePlugin.DEFAULT_MAX_THREADS = 4  # as for HEIC; each thread takes memory
    Image.MAX_IMAGE_PIXELS = limits.PHOTO_PIXELS


@contextmanager
def opened(data: bytes) -> Iterator[Image.Image]:
    """Any error in this block, except running out of memory, becomes `BadInput`."""
    if cause := check_photo(data):
        raise BadInput(cause)
    prepare_pillow()
    try:
        image = Image.open(io.BytesIO(unpadded(data)), formats=FORMATS)
        if image.width * image.height > limits.PHOTO_PIXELS:
            raise Image.DecompressionBombError
        yield image
    except MemoryError:
        raise
    except UnidentifiedImageError:
        raise BadInput(NOT_A_PHOTO) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise BadInput(TOO_MANY_PIXELS) from None
    except Exception as error:  # each decoder has errors of its own
        raise BadInput(DAMAGED) from error


def decode(image: Image.Image, with_position: bool = False, *, with_filler: bool = False) -> Photo:
    """Of a photo that is cut short, the part that arrived. `with_filler` shows the rest in grey."""
    remains = cut_short.load(image)  # before the EXIF: some formats turn and drop the tag
    turn = None
    fields: Fields = {LOSS_FIELD: remains.loss.value} if remains else {}
    with suppress(Exception):  # a photo with broken EXIF is still usable
        exif = image.getexif()
        turn = _TURNS.get(exif.get(ExifTags.Base.Orientation, 1))
        fields |= _time_taken(exif.get_ifd(ExifTags.IFD.Exif))
        if with_position:
            fields |= _position(exif.get_ifd(ExifTags.IFD.GPSInfo))
    flat = _as_rgb(remains.frame.crop(remains.box) if remains else image)
    if remains and with_filler:
        part, flat = flat, Image.new("RGB", remains.frame.size, "grey")
        flat.paste(part, remains.box)
    return Photo(flat if turn is None else flat.transpose(turn), fields)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # 16-bit or float grey, which `convert` would clip
        values = np.asarray(image)
        top = 65535.0 if image.mode.startswith("I;16") else float(values.max()) or 1.0
        image = Image.fromarray((values.clip(0) * np.float32(255 / top) + 0.5).astype(np.uint8))
    if image.has_transparency_data:
        see_through = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(see_through, mask=see_through)
    return image if image.mode == "RGB" else image.convert("RGB")


def _time_taken(tags: Mapping[int, Any]) -> Fields:
    """By the camera's clock, with its offset from UTC if it gives one."""
    clock, offset = (
        str(tags.get(tag, "")).strip("\0 ")
        for tag in (ExifTags.Base.DateTimeOriginal, ExifTags.Base.OffsetTimeOriginal)
    )
    for written in (clock + offset, clock):
        with suppress(ValueError):  # cameras write blanks and zeros for "unknown"
            taken = datetime.fromisoformat(written.replace(":", "-", 2))
            return {"photo_taken_at": taken.isoformat()}
    return {}


def _position(tags: Mapping[int, Any]) -> Fields:
    gps = ExifTags.GPS
    if gps.GPSLatitude not in tags or gps.GPSLongitude not in tags:
        return {}
    latitude = _degrees(tags[gps.GPSLatitude], tags.get(gps.GPSLatitudeRef))
    longitude = _degrees(tags[gps.GPSLongitude], tags.get(gps.GPSLongitudeRef))
    # Phones with no fix write zeros, or fractions that are not numbers.
    if (latitude or longitude) and abs(latitude) <= 90 and abs(longitude) <= 180:
        return {"photo_latitude": latitude, "photo_longitude": longitude}
    return {}


def _degrees(sexagesimal: tuple[float, ...], hemisphere: str | None) -> float:
    degrees = round(sum(float(part) / 60.0**place for place, part in enumerate(sexagesimal)), 6)
    return -degrees if hemisphere in ("S", "W") else degrees
