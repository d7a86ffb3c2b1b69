"""Loads the photos that a sheet names. A sheet is not trusted to name anything else."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from thali_client.files.rows import quoted
from thali_schema import limits

_PHOTO_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG\r\n\x1a\n|GIF8[79]a|RIFF....WEBP|II[*+]\0|MM\0[*+]|BM....\0\0\0\0"
    rb"|....ftyp(hei[cxms]|hev[cxms]|mif1|msf1|avi[fs])",
    re.DOTALL,
)


class UnusablePhoto(Exception):
    pass


def photo_names(cell: str) -> list[str]:
    names = cell.replace("\n", "|").replace("\\", "/").split("|")
    return [name.strip() for name in names if name.strip()]


def load_photos(
    names: Sequence[str],
    folders: Sequence[Path],
    paths_of: Callable[[str], Sequence[str]] = lambda name: [name],
) -> tuple[list[bytes], list[str]]:
    """The photos, and a cause for each that is left out. `folders` must be resolved."""
    photos: list[bytes] = []
    errors: list[str] = []
    for number, name in enumerate(names):
        if number == limits.PHOTOS:
            errors.insert(0, f"only the first {limits.PHOTOS} of {len(names)} photos are taken")
            break
        try:
            photos.append(_read(_locate(name, paths_of(name), folders)))
        except UnusablePhoto as error:
            errors.append(f"photo {quoted(name)} {error}")
        except OSError as error:
            errors.append(f"photo {quoted(name)} cannot be read: {error.strerror}")
        except (ValueError, RuntimeError):  # NUL in the name; a loop of links
            errors.append(f"photo {quoted(name)} is not a usable path")
    return photos, errors[: limits.PHOTOS]


def _locate(name: str, paths: Sequence[str], folders: Sequence[Path]) -> Path:
    if "://" in name:
        raise UnusablePhoto(
            "is a web address, which is never fetched: download it and give its path"
        )
    inside = [
        path
        for path in ((folder / each).resolve() for each in paths for folder in folders)
        if any(path.is_relative_to(folder) for folder in folders)
    ]
    if paths and not inside:
        raise UnusablePhoto("is outside the file's folder and --photos")
    for path in inside:
        if path.is_file():
            return path
    raise UnusablePhoto("was not found")


def _read(path: Path) -> bytes:
    if path.stat().st_size > limits.PHOTO_BYTES:
        raise UnusablePhoto(f"is larger than {limits.PHOTO_BYTES // 2**20} MB")
    data = path.read_bytes()
    if not _PHOTO_START.match(data):
        raise UnusablePhoto("is not a JPEG, PNG, WebP, AVIF, HEIC, GIF, BMP or TIFF photo")
    return data
