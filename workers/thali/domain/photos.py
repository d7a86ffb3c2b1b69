"""Reads photos: checks the header, decodes upright at a reduced scale, and strips for serving."""

import io
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from thali.domain.errors import BadInput, TooLarge
from thali_schema import limits
from thali_schema.values import Scalar

# Pillow knows many more, and hands some of them to outside programs. JPEG includes MPO.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")
_NOT_A_PHOTO = "the file is not a JPEG, PNG, WebP, AVIF, HEIC, GIF, BMP or TIFF photo"
_TOO_MANY_PIXELS = f"the photo has more than {limits.PHOTO_PIXELS // 10**6} megapixels"
_SHARPNESS_SIZE = (224, 224)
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
    fields: Mapping[str, Scalar]  # what its EXIF says


def check_photo(data: bytes) -> str | None:
    """Why the photo is refused, going by its header alone. A damaged one can still fail later."""
    try:
        with _opened(data):
            return None
    except BadInput as error:
        return error.cause


def read_photo(data: bytes, shortest_side: int, *, with_position: bool = False) -> Photo:
    """The first frame, at the smallest scale that is cheap to decode and keeps `shortest_side`."""
    with _opened(data) as image:
        image.draft("RGB", (shortest_side, shortest_side))
        return _decode(image, with_position)


def clean_jpeg(data: bytes, longest_side: int = 2048) -> bytes:
    """The pixels alone, upright: no EXIF, XMP or comment."""
    with _opened(data) as image:
        scale = min(1.0, longest_side / max(image.size))
        image.draft("RGB", (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        clean = _decode(image).image
        clean.thumbnail((longest_side, longest_side))
        clean.info = {}
        encoded = io.BytesIO()
        clean.save(encoded, "JPEG", quality=88)
    return encoded.getvalue()


def sharpness(image: Image.Image) -> float:
    """The spread of the Laplacian, in grey levels, at one size so that photos can be compared."""
    small = image.resize(_SHARPNESS_SIZE, Image.Resampling.BILINEAR)
    grey = np.asarray(small.convert("L"), np.float32)
    around = grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:]
    return round(float((around - 4 * grey[1:-1, 1:-1]).std()), 1)


@cache
def _prepare_pillow() -> None:
    import pi_heif  # pillow-heif without its encoder, which is under the GPL

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    Image.MAX_IMAGE_PIXELS = limits.PHOTO_PIXELS


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    """Any error in this block, except running out of memory, becomes `BadInput`."""
    if not data:
        raise BadInput("the photo is empty")
    if len(data) > limits.PHOTO_BYTES:
        raise TooLarge(f"the photo is larger than {limits.PHOTO_BYTES // 2**20} MB")
    _prepare_pillow()
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > limits.PHOTO_PIXELS:
            raise Image.DecompressionBombError
        yield image
    except MemoryError:
        raise
    except UnidentifiedImageError:
        raise BadInput(_NOT_A_PHOTO) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise TooLarge(_TOO_MANY_PIXELS) from None
    except Exception as error:  # each decoder has errors of its own
        raise BadInput("the photo is damaged or cut short") from error


def _decode(image: Image.Image, with_position: bool = False) -> Photo:
    image.load()  # before the EXIF: some formats rotate the pixels and drop the tag
    turn = None
    fields: dict[str, Scalar] = {}
    with suppress(Exception):  # a photo with broken EXIF is still usable
        exif = image.getexif()
        turn = _TURNS.get(exif.get(ExifTags.Base.Orientation, 1))
        fields |= _time_taken(exif.get_ifd(ExifTags.IFD.Exif))
        if with_position:
            fields |= _position(exif.get_ifd(ExifTags.IFD.GPSInfo))
    flat = _as_rgb(image)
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


def _time_taken(tags: Mapping[int, Any]) -> dict[str, Scalar]:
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


def _position(tags: Mapping[int, Any]) -> dict[str, Scalar]:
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
