"""Embedded complaints, from a user's file or from the database."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import tee

from thali.domain.evidence import Content, Evidence, FileSource
from thali.domain.modalities import KINDS, modalities_of
from thali.encoders.runtime.devices import Device
from thali.store import complaints, photos, vectors
from thali.store.complaints import ComplaintRow
from thali.store.store import Store
from thali.training.data.embedding import CachingEmbedder, Embedder
from thali.training.evaluation.evaluate import Labelled, embed_cases
from thali_schema.models import EncoderSpec
from thali_schema.words import Modality, Severity

_CHUNK = 256


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    evidence: Evidence
    label: Severity | None
    received_at: datetime | None = None

    @property
    def mark(self) -> int:
        """Tells the same complaint again, in a file or stored, and gives nothing of it away."""
        content = self.evidence.content
        fields = sorted((name, str(value)) for name, value in content.metadata.items())
        described = json.dumps([content.text or self.id, fields]).encode()
        return int.from_bytes(hashlib.sha256(described).digest()[:8], signed=True)


def file_examples(
    rows: Iterable[Labelled],
    encoders: Mapping[Modality, EncoderSpec],
    files: FileSource,
    device: Device,
) -> Iterator[Example]:
    named, embedded = tee(rows)
    cases = embed_cases(embedded, CachingEmbedder(encoders, files, device))
    for case, row in zip(cases, named, strict=True):
        yield Example(row.submission.id or "", case.evidence, case.label)


def stored_examples(
    store: Store,
    rows: Sequence[ComplaintRow],
    encoders: Mapping[Modality, EncoderSpec],
    files: FileSource,
    device: Device,
) -> Iterator[Example]:
    """With the stored vectors. A part that these encoders have not embedded is embedded here."""
    embedders = {m: Embedder({m: spec}, files, device) for m, spec in encoders.items()}
    for first in range(0, len(rows), _CHUNK):
        chunk = {row.key: row for row in rows[first : first + _CHUNK]}
        with store.read() as connection:
            contents = complaints.contents(connection, chunk)
            kept = vectors.load(connection, chunk, encoders.values())
            photo_rows = photos.load(connection, chunk)
        found = {
            key: {
                m: part.embedding for m, part in kept[key].items() if part.is_current(contents[key])
            }
            for key in chunk
        }
        for modality, embedder in embedders.items():
            lacking = [key for key in chunk if modality not in found[key]]
            parts: Iterable[Content] = (contents[key] for key in lacking)
            if KINDS[modality].has_files:
                parts = (_with_photos(store, contents[key], photo_rows[key]) for key in lacking)
            for key, evidence in zip(lacking, embedder.embed(parts), strict=True):
                found[key].update(evidence.embeddings)
        for key, row in chunk.items():
            if found[key] or modalities_of(contents[key]):  # else it was erased meanwhile
                label = Severity(row.label) if row.label else None
                yield Example(row.id, Evidence(found[key], contents[key]), label, row.received_at)


def _with_photos(store: Store, content: Content, rows: Sequence[photos.PhotoRow]) -> Content:
    with store.read() as connection:
        return replace(content, photos=store.photos.read_all(connection, rows))
