"""Vectors, by complaint and by the fingerprint of the encoder that made them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import orjson
from sqlalchemy import Connection, Executable, bindparam, delete, select, update

from thali.domain.evidence import CUE, Content, Embedding
from thali.domain.simhash import simhash_of
from thali.store.dialects import among_keys, prepared, upsert
from thali_schema.db.tables import complaints, vectors
from thali_schema.models import EncoderSpec
from thali_schema.words import Modality

c = vectors.c
_STORED_AS = "<f2"


@dataclass(frozen=True, slots=True)
class StoredEmbedding:
    embedding: Embedding
    partial: bool
    metadata_mark: str | None

    def is_current(self, content: Content) -> bool:
        return not self.partial and (
            not self.metadata_mark or self.metadata_mark == _metadata_hash(content)
        )


def _metadata_hash(content: Content) -> str:
    return hashlib.sha256(orjson.dumps(content.metadata, option=orjson.OPT_SORT_KEYS)).hexdigest()


@prepared
def _save(dialect: str) -> Executable:
    insert = upsert(dialect, vectors)
    replaced = {
        name: insert.excluded[name]
        for name in ("data", "spans", "cues", "signature", "metadata_mark", "partial")
    }
    # RETURNING makes SQLAlchemy send many rows as one statement.
    return insert.on_conflict_do_update(
        index_elements=[c.complaint_key, c.fingerprint], set_=replaced
    ).returning(c.complaint_key)


def save(
    connection: Connection,
    encoder: EncoderSpec,
    embeddings: Mapping[int, Embedding],
    contents: Mapping[int, Content] | None = None,
) -> None:
    """`contents` are what the encoder was given; one that reads the metadata needs them."""
    marked = encoder.reads_metadata
    shared = {"fingerprint": encoder.fingerprint, "modality": encoder.modality.value}
    rows = [
        {
            **shared,
            "complaint_key": key,
            "width": embedding.vectors.shape[1],
            **_packed(embedding),
            "signature": simhash_of(embedding.vectors),
            "metadata_mark": _metadata_hash(contents[key]) if marked and contents else None,
            "partial": False,
        }
        for key, embedding in embeddings.items()
    ]
    if rows:
        connection.execute(_save(connection), rows)


def _packed(embedding: Embedding) -> dict[str, object]:
    """The rows that were read apart come last, where the spans start over."""
    parts = [embedding, embedding.apart] if embedding.apart else [embedding]
    return {
        "data": b"".join(part.vectors.astype(_STORED_AS).tobytes() for part in parts),
        "spans": [span for part in parts for span in part.spans],
        "cues": b"".join(part.cues.tobytes() for part in parts if part.cues is not None) or None,
    }


def unpacked(width: int, data: bytes, spans: list[list[int]], cues: bytes | None) -> Embedding:
    rows = np.frombuffer(data, _STORED_AS).astype(np.float32).reshape(-1, width)
    tags = np.frombuffer(cues, CUE).reshape(len(rows), -1) if cues else None

    def part(own: slice) -> Embedding:
        cues = None if tags is None else tags[own]
        return Embedding(rows[own], [(start, end) for start, end in spans[own]], cues=cues)

    for n, (before, span) in enumerate(pairwise(spans), 1):
        if span[0] < before[1]:
            return replace(part(slice(n)), apart=part(slice(n, None)))
    return part(slice(None))


@prepared
def _load(dialect: str) -> Executable:
    vector = (c.width, c.data, c.spans, c.cues)
    return select(c.complaint_key, c.modality, *vector, c.partial, c.metadata_mark).where(
        among_keys(dialect, c.complaint_key), c.fingerprint.in_(bindparam("fingerprints"))
    )


def load(
    connection: Connection, keys: Iterable[int], encoders: Iterable[EncoderSpec]
) -> defaultdict[int, dict[Modality, StoredEmbedding]]:
    """Only these encoders' vectors, so that a model never reads those of another encoder."""
    wanted = {"keys": keys, "fingerprints": [encoder.fingerprint for encoder in encoders]}
    found: defaultdict[int, dict[Modality, StoredEmbedding]] = defaultdict(dict)
    for row in connection.execute(_load(connection), wanted):
        key, modality, width, data, spans, cues, *state = row
        embedding = unpacked(width, data, spans, cues)
        found[key][Modality(modality)] = StoredEmbedding(embedding, *state)
    return found


class SimhashRow(NamedTuple):
    key: int
    state: str | None
    district: str | None
    block: str | None
    modality: str
    simhash: bytes


def simhashes(
    connection: Connection, keys: Collection[int], fingerprints: Collection[str]
) -> list[SimhashRow]:
    k, dialect = complaints.c, connection.dialect.name
    query = select(k.key, k.state, k.district, k.block, c.modality, c.signature).join(vectors)
    # Postgres does not carry a list of keys across a join, so both sides are narrowed.
    wanted = (among_keys(dialect, k.key), among_keys(dialect, c.complaint_key))
    query = query.where(*wanted, c.fingerprint.in_(fingerprints))
    return list(map(SimhashRow._make, connection.execute(query, {"keys": keys})))


def mark_partial(connection: Connection, keys: Collection[int], modality: Modality) -> None:
    if keys:
        theirs = update(vectors).where(c.complaint_key.in_(keys), c.modality == modality.value)
        connection.execute(theirs.values(partial=True))


def discard(connection: Connection, key: int, modality: Modality) -> None:
    connection.execute(delete(vectors).where(c.complaint_key == key, c.modality == modality.value))
