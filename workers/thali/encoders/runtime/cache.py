"""The cache of exported networks. An entry is a folder, and the same on every processor."""

import hashlib
import inspect
import json
import os
import re
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from thali.domain.evidence import FileSource
from thali.encoders.runtime.exporting import NotExported, export
from thali.encoders.runtime.network import Builder
from thali.settings import Settings
from thali_schema.models import EncoderSpec

_CHECKSUMS = "checksums.json"
# THALI_CACHE may name a folder that holds other things, so only such names are ever deleted.
_OURS = re.compile(r"draft-\w+|[0-9a-f]{8,}-[0-9a-f]{12,}[-.].+")
_UNUSED_SECONDS = 30 * 86_400


def cache_folder() -> Path:
    return Settings.from_environment().cache


def exported_network(spec: EncoderSpec, files: FileSource, build: Builder) -> Path:
    """The entry, with every file as it was written. A missing or damaged one is made anew."""
    source = hashlib.sha256(Path(inspect.getfile(build)).read_bytes()).hexdigest()[:8]
    name = f"{_version()}-{spec.fingerprint}-{build.__name__}-{source}"
    entry = cache_folder() / "compiled" / name
    if not _is_intact(entry):
        contents = {digest: files(digest) for digest in spec.files.values()}
        try:
            _make(entry, spec, contents, build)
        except OSError as error:
            fault = "damaged or unreadable" if os.path.lexists(entry) else "missing"
            raise NotExported(
                f"{entry} is {fault}, and cannot be written ({error.strerror}): "
                "run 'thali fetch' where it can, or set THALI_CACHE"
            ) from error
    with suppress(OSError):  # a cache may be mounted read-only
        os.utime(entry)
    return entry


def _version() -> str:
    """Changes with any code or sample photo that can shape a network."""
    package = sorted(p for p in Path(__file__).parents[1].rglob("*") if p.suffix in (".py", ".jpg"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, package))).hexdigest()[:8]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_intact(entry: Path) -> bool:
    try:
        listed = json.loads((entry / _CHECKSUMS).read_bytes())
        return all(_checksum(entry / name) == listed[name] for name in listed)
    except (OSError, ValueError):
        return False


def _make(entry: Path, spec: EncoderSpec, contents: dict[str, bytes], build: Builder) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    # One export at a time on a machine, as each needs several times its model's size in memory.
    with FileLock(entry.with_name("lock")):
        if not _is_intact(entry):
            why = "again, as its cached copy is damaged" if entry.exists() else "for the CPU, once"
            print(f"Preparing {spec.source} {why}", file=sys.stderr, flush=True)
            _delete_stale(entry.parent)
            _write(entry, spec, contents, build)


def _write(entry: Path, spec: EncoderSpec, contents: dict[str, bytes], build: Builder) -> None:
    # A name of its own: the exporter of a process that was killed may still be writing.
    draft = entry.with_name(f"draft-{uuid4().hex}")
    draft.mkdir()
    try:
        export(spec, contents, build, draft)
        checksums = {path.name: _checksum(path) for path in draft.iterdir()}
        (draft / _CHECKSUMS).write_text(json.dumps(checksums))
        _delete(entry)
        draft.rename(entry)
    finally:
        _delete(draft)


def _delete_stale(folder: Path) -> None:
    """Drafts, other versions' entries, and those long unused. A worker keeps what it has open."""
    current, oldest = f"{_version()}-", time.time() - _UNUSED_SECONDS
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
