"""What a model is made of. Weights are files, known by their SHA-256."""

import hashlib
import json
import re
from collections.abc import Mapping

from pydantic import BaseModel, ConfigDict, JsonValue

from thali_schema.words import Modality


def is_default_name(name: str) -> bool:
    """Such names are kept for the models that ship with thali."""
    return re.fullmatch(r"default-\d+", name) is not None


def file_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digested(files: Mapping[str, bytes]) -> tuple[dict[str, str], dict[str, bytes]]:
    """Takes contents by name. Gives the digests by name, and the contents by digest."""
    digests = {name: file_digest(content) for name, content in files.items()}
    return digests, {digests[name]: content for name, content in files.items()}


class EncoderSpec(BaseModel):
    """All that decides an encoder's vectors: never the device or the precision."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    modality: Modality
    kind: str  # which of thali's encoders reads this spec
    source: str  # the name that people see; for a hub checkpoint, its name there
    revision: str | None = None
    options: dict[str, JsonValue] = {}  # pooling and preprocessing
    files: dict[str, str] = {}  # name → SHA-256

    @property
    def reads_metadata(self) -> bool:
        """Whether this image encoder, or one of a pair, has the metadata merged into it."""
        members = self.options.get("members")
        if isinstance(members, list):
            return any(EncoderSpec.model_validate(member).reads_metadata for member in members)
        return bool(self.options.get("merge"))

    @property
    def fingerprint(self) -> str:
        # Without defaults, so that a field added later leaves stored fingerprints valid.
        described = json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:16]


class ModelSpec(BaseModel):
    """A named, immutable fusion head, with the encoders that it needs."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    kind: str  # which of thali's scorers reads this spec
    encoders: dict[Modality, EncoderSpec]
    options: dict[str, JsonValue] = {}
    files: dict[str, str] = {}  # name → SHA-256

    @property
    def digests(self) -> set[str]:
        """Every file that the head and its encoders need."""
        encoders = self.encoders.values()
        return {*self.files.values(), *(d for spec in encoders for d in spec.files.values())}
