"""Keeps the vectors of users' files between runs, by content and by encoder.

Vectors give much of a complaint away, so the cache is its owner's alone and forgets what is no
longer used. Stored complaints never come here, where erasure could not reach them.
"""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from thali.domain.errors import SetupError
from thali.domain.evidence import Content, Embedding, Evidence, FileSource, PhotoReading
from thali.domain.modalities import modalities_of
from thali.encoders.runtime.cache import cache_folder
from thali.encoders.runtime.devices import Device
from thali.training.data.embedding import Embedder
from thali_schema.models import EncoderSpec
from thali_schema.words import Modality

_KEPT_SECONDS = 30 * 24 * 3600
_CHUNK = 64
_TABLE = """CREATE TABLE IF NOT EXISTS vectors (
    key BLOB PRIMARY KEY, used REAL NOT NULL, data BLOB NOT NULL, details TEXT NOT NULL)"""


class CachingEmbedder(Embedder):
    """An encoder is loaded only if some part is not in the cache."""

    def __init__(
        self, specs: Mapping[Modality, EncoderSpec], files: FileSource, device: Device
    ) -> None:
        super().__init__(specs, files, device)
        self._each = {m: Embedder({m: spec}, files, device) for m, spec in specs.items()}

    def embed(self, contents: Iterable[Content]) -> Iterator[Evidence]:
        rest = iter(contents)
        with _opened(cache_folder() / "vectors" / "vectors.db") as cache:
            while chunk := list(islice(rest, _CHUNK)):
                found: list[dict[Modality, Embedding]] = [{} for _ in chunk]
                for modality in self._specs:
                    having = [n for n, c in enumerate(chunk) if modality in modalities_of(c)]
                    parts = self._parts(cache, modality, [chunk[n] for n in having])
                    for n, part in zip(having, parts, strict=True):
                        found[n][modality] = part
                for content, embeddings in zip(chunk, found, strict=True):
                    yield Evidence(embeddings, replace(content, photos=()))

    def _parts(
        self, cache: sqlite3.Connection, modality: Modality, contents: Sequence[Content]
    ) -> list[Embedding]:
        embed = self._each[modality].embed
        if modality is Modality.METADATA:  # quicker made than looked up
            return [evidence.embeddings[modality] for evidence in embed(contents)]
        keys = [_key(self._specs[modality], content) for content in contents]
        touch = "UPDATE vectors SET used = ? WHERE key = ? RETURNING data, details"
        with cache:
            rows = {key: cache.execute(touch, (time.time(), key)).fetchone() for key in keys}
        new = {key: content for key, content in zip(keys, contents, strict=True) if not rows[key]}
        for key, evidence in zip(new, embed(new.values()), strict=True):
            rows[key] = _packed(evidence.embeddings[modality])
        with cache:
            added = ((key, time.time(), *rows[key]) for key in new)
            cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", added)
        return [_unpacked(*rows[key]) for key in keys]


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        with closing(sqlite3.connect(file, timeout=60)) as cache:
            cache.execute("PRAGMA secure_delete=ON")
            cache.execute(_TABLE)
            with cache:
                cache.execute("DELETE FROM vectors WHERE used < ?", (time.time() - _KEPT_SECONDS,))
            yield cache
    except sqlite3.Error as error:
        raise SetupError(f"cannot use {file} ({error}): delete it, or set THALI_CACHE") from error


def _key(spec: EncoderSpec, content: Content) -> bytes:
    read: list[object] = [content.text]
    if spec.modality is Modality.IMAGE:
        read = [hashlib.sha256(photo).hexdigest() for photo in content.photos]
        if spec.reads_metadata:
            read.append(sorted(content.metadata.items()))
    return hashlib.sha256(json.dumps([spec.fingerprint, read]).encode()).digest()


def _packed(embedding: Embedding) -> tuple[bytes, str]:
    errors = [photo.error for photo in embedding.photos]
    details = embedding.vectors.shape[1], embedding.spans, errors
    return embedding.vectors.astype("<f2").tobytes(), json.dumps(details)


def _unpacked(data: bytes, details: str) -> Embedding:
    width, spans, errors = json.loads(details)
    vectors = np.frombuffer(data, "<f2").astype(np.float32).reshape(-1, width)
    photos = [PhotoReading(error=error) for error in errors]
    return Embedding(vectors, [(start, end) for start, end in spans], photos)
