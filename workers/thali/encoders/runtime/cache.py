"""The cache of exported networks, a folder for each, and the clean-up of the hub's cache."""

import hashlib
import inspect
import json
import os
import re
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

from filelock import FileLock
from huggingface_hub import constants

from thali.domain.evidence import FileSource
from thali.encoders.runtime.exporting import NotExported, export
from thali.encoders.runtime.network import Builder
from thali.settings import Settings
from thali_schema.models import EncoderSpec, file_digest

OFFLINE_HINT = "on a machine with no internet, copy in the folders that 'thali fetch' fills"
_PACKAGE = Path(__file__).parents[1]
_CHECKSUMS = "checksums.json"
# THALI_CACHE may name a folder that holds other things, so only such names are ever deleted.
_OURS = re.compile(r"draft-\w+|[0-9a-f]{8,}-[0-9a-f]{12,}[-.].+")
_UNUSED_SECONDS = 30 * 86_400
_ABANDONED_SECONDS = 600  # a running download writes far more often


def cache_folder() -> Path:
    return Settings.from_environment().cache


def exported_network(spec: EncoderSpec, files: FileSource, build: Builder) -> Path:
    """The network's folder in the cache. It is exported first if it is missing or damaged."""
    source = file_digest(Path(inspect.getfile(build)).read_bytes())[:8]
    name = f"{_version()}-{spec.fingerprint}-{build.__name__}-{source}"
    entry = cache_folder() / "compiled" / name
    if not is_ready(entry):
        contents = {digest: files(digest) for digest in spec.files.values()}
        make(entry, spec.source, "the CPU", partial(export, spec, contents, build))
    return entry


def is_ready(entry: Path) -> bool:
    """Asking counts as a use, which keeps the entry from being deleted."""
    if not _is_intact(entry):
        return False
    with suppress(OSError):  # a cache may be mounted read-only
        os.utime(entry)
    return True


def make(entry: Path, source: str, target: str, fill: Callable[[Path], None]) -> None:
    """Once, and whole or not at all. The entry's name must be `VERSION-FINGERPRINT-ANYTHING`."""
    try:
        _make(entry, source, target, fill)
    except OSError as error:
        fault = "damaged or unreadable" if os.path.lexists(entry) else "missing"
        raise NotExported(
            f"{entry} is {fault}, and cannot be written ({error.strerror}): "
            "run 'thali fetch' where it can, or set THALI_CACHE"
        ) from error


def _version() -> str:
    """Changes with any code or sample photo in `thali.encoders`, as these decide an export."""
    sources = sorted(path for path in _PACKAGE.rglob("*") if path.suffix in (".py", ".jpg"))
    return file_digest(b"".join(map(Path.read_bytes, sources)))[:8]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_intact(entry: Path) -> bool:
    try:
        listed = json.loads((entry / _CHECKSUMS).read_bytes())
        return all(_checksum(entry / name) == listed[name] for name in listed)
    except (OSError, ValueError):
        return False


def _make(entry: Path, source: str, target: str, fill: Callable[[Path], None]) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    # One export at a time on a machine, as each needs several times its model's size in memory.
    with FileLock(entry.with_name("lock")):
        if _is_intact(entry):  # another process made it while this one waited
            return
        why = "again, as its cached copy is damaged" if entry.exists() else f"for {target}, once"
        print(f"Preparing {source} {why}", file=sys.stderr, flush=True)
        _delete_stale(entry.parent, entry.name.partition("-")[0])
        # A unique name, because the exporter of a process that was killed may still be writing.
        draft = entry.with_name(f"draft-{uuid4().hex}")
        draft.mkdir()
        try:
            fill(draft)
            checksums = {path.name: _checksum(path) for path in draft.iterdir()}
            (draft / _CHECKSUMS).write_text(json.dumps(checksums))
            _delete(entry)
            draft.rename(entry)
        finally:
            _delete(draft)


def _delete_stale(folder: Path, version: str) -> None:
    """Deletes drafts, and unused or other versions' entries. Running workers are not affected."""
    current, oldest = f"{version}-", time.time() - _UNUSED_SECONDS
    for path in folder.iterdir():
        stale = not path.name.startswith(current) or path.stat().st_mtime < oldest
        if stale and _OURS.fullmatch(path.name):
            with suppress(OSError):
                _delete(path)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def delete_partial_downloads(source: str) -> None:
    """The hub never resumes them. Other checkpoints' files may belong to other programs."""
    blobs = Path(constants.HF_HUB_CACHE, f"models--{source.replace('/', '--')}", "blobs")
    with suppress(OSError):
        for blob in blobs.glob("*.incomplete"):
            if time.time() - blob.stat().st_mtime > _ABANDONED_SECONDS:
                blob.unlink()
