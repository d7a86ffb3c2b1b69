"""A model as one file: a zip of its spec in JSON and its files, each named by its SHA-256."""

import zipfile
from pathlib import Path

from pydantic import ValidationError

from thali.domain.errors import BadInput
from thali.domain.evidence import FileSource
from thali_schema.models import ModelSpec, file_digest

_SPEC = "model.json"


def write_archive(path: Path, spec: ModelSpec, files: FileSource) -> None:
    # Read everything first, so that a missing file leaves no partial archive.
    members = {_SPEC: spec.model_dump_json(indent=2).encode()}
    members |= {f"files/{digest}": files(digest) for digest in sorted(spec.digests)}
    path.touch(mode=0o600)  # the weights were learnt from complaints
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def read_archive(path: Path) -> tuple[ModelSpec, dict[str, bytes]]:
    """Nothing is unpacked to disk, and nothing can be larger than the archive itself."""
    try:
        with zipfile.ZipFile(path) as archive:
            if any(entry.compress_type or entry.flag_bits & 1 for entry in archive.infolist()):
                raise BadInput(f"{path} is compressed or encrypted, so thali did not export it")
            spec = ModelSpec.model_validate_json(archive.read(_SPEC))
            files = {digest: archive.read(f"files/{digest}") for digest in spec.digests}
    except (zipfile.BadZipFile, EOFError, KeyError) as error:
        raise BadInput(f"{path} is not a whole exported model: {error}") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (_SPEC, *first["loc"])))
        raise BadInput(f"{path} is not an exported model: {place}: {first['msg']}") from error
    for digest, content in files.items():
        if file_digest(content) != digest:
            raise BadInput(f"{path} is damaged: the file {digest[:12]} has other contents")
    return spec, files
