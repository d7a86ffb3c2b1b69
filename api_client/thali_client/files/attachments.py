"""Loads the photos and voice notes that a sheet names. It is not trusted to name anything else."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from thali_client.file_kinds import FILE_KINDS, PHOTO, VOICE_NOTE, FileKind
from thali_client.files.rows import quoted
from thali_schema import sounds

PHOTO_NAME = re.compile(r"[^\n:]+\.(jpe?g|png|webp|heic|avif)", re.IGNORECASE)
SOUND_ENDING = re.compile(r"\.(og[ga]|opus|amr|awb|m4a|aac|mp[34]|wav|web[ma]|3g(a|pp?))\b", re.I)
SOUND_NAME = re.compile(rf"[^\n:]+{SOUND_ENDING.pattern}", re.IGNORECASE)
_PHOTO_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG\r\n\x1a\n|GIF8[79]a|RIFF....WEBP|II[*+]\0|MM\0[*+]|BM....\0\0\0\0"
    rb"|....ftyp(hei[cxms]|hev[cxms]|mif1|msf1|avi[fs])",
    re.DOTALL,
)
_FORMATS = {
    PHOTO: "a JPEG, PNG, WebP, AVIF, HEIC, GIF, BMP or TIFF photo",
    VOICE_NOTE: sounds.FORMATS,
}


class UnusableFile(Exception):
    pass


def file_names(cell: str) -> list[str]:
    names = cell.replace("\n", "|").replace("\\", "/").split("|")
    return [name.strip() for name in names if name.strip()]


def load_attachments(
    photos: Sequence[str],
    audio: Sequence[str],
    folders: Sequence[Path],
    paths_of: Callable[[str], Sequence[str]] = lambda name: [name],
) -> dict[str, list[Any]]:
    """A `Submission`'s files, and a cause for each that is left out. `folders` must be resolved.

    A file's first bytes say which kind it is, whichever column names it.
    """
    named = [(name, VOICE_NOTE if SOUND_NAME.fullmatch(name) else PHOTO) for name in photos]
    others = (name for name in audio if name not in photos)
    named += [(name, PHOTO if PHOTO_NAME.fullmatch(name) else VOICE_NOTE) for name in others]
    files: dict[FileKind, list[bytes]] = {kind: [] for kind in FILE_KINDS}
    errors: dict[FileKind, list[str]] = {kind: [] for kind in FILE_KINDS}
    counts: Counter[FileKind] = Counter()
    for name, kind in named:
        cause = None
        try:
            if counts[kind] < kind.most:
                path = _locate(name, paths_of(name), folders)
                kind = _kind_of(path, kind)
                if counts[kind] < kind.most:
                    files[kind].append(_read(path, kind))
        except UnusableFile as error:
            cause = str(error)
        except OSError as error:
            cause = f"cannot be read: {error.strerror}"
        except (ValueError, RuntimeError):  # NUL in the name; a loop of links
            cause = "is not a usable path"
        counts[kind] += 1
        if cause:
            errors[kind].append(f"{kind.noun} {quoted(name)} {cause}")
    found: dict[str, list[Any]] = {}
    for kind in FILE_KINDS:
        if counts[kind] > kind.most:
            cause = f"only the first {kind.most} of {counts[kind]} {kind.noun}s are taken"
            errors[kind].insert(0, cause)
        found |= {kind.field: files[kind], kind.errors_field: errors[kind][: kind.most]}
    return found


def _locate(name: str, paths: Sequence[str], folders: Sequence[Path]) -> Path:
    if "://" in name:
        raise UnusableFile(
            "is a web address, which is never fetched: download it and give its path"
        )
    inside = [
        path
        for path in ((folder / each).resolve() for each in paths for folder in folders)
        if any(path.is_relative_to(folder) for folder in folders)
    ]
    if paths and not inside:
        raise UnusableFile("is outside the file's folder and --photos")
    for path in inside:
        if path.is_file():
            return path
    raise UnusableFile("was not found")


def _kind_of(path: Path, expected: FileKind) -> FileKind:
    with path.open("rb") as file:
        start = file.read(64)
    if _PHOTO_START.match(start):
        return PHOTO
    if sounds.sound_type(start):
        return VOICE_NOTE
    raise UnusableFile(f"is not {_FORMATS[expected]}")


def _read(path: Path, kind: FileKind) -> bytes:
    if path.stat().st_size > kind.most_bytes:
        raise UnusableFile(kind.too_large)
    return path.read_bytes()
