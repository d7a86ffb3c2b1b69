"""A SQLite file that keeps the vectors of users' files between runs.

Vectors reveal much of a complaint, so only its owner can read the file, and unused entries expire.
Stored complaints are never cached here, because erasing one would not reach this file.
"""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from thali.domain.errors import SetupError
from thali.domain.evidence import Embedding, PhotoReading
from thali.store.vectors import unpacked

_KEPT_SECONDS = 30 * 24 * 3600
_TABLE = """CREATE TABLE IF NOT EXISTS vectors (
    key BLOB PRIMARY KEY, used REAL NOT NULL, data BLOB NOT NULL, details TEXT NOT NULL)"""


@contextmanager
def opened(file: Path) -> Iterator[sqlite3.Connection]:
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


def load(cache: sqlite3.Connection, keys: Iterable[bytes]) -> dict[bytes, Embedding]:
    """The entries that exist, which are marked as used."""
    touch = "UPDATE vectors SET used = ? WHERE key = ? RETURNING data, details"
    with cache:
        rows = {key: cache.execute(touch, (time.time(), key)).fetchone() for key in keys}
    return {key: _unpacked(*row) for key, row in rows.items() if row}


def save(cache: sqlite3.Connection, embeddings: Mapping[bytes, Embedding]) -> None:
    rows = ((key, time.time(), *_packed(embedding)) for key, embedding in embeddings.items())
    with cache:
        cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)


def _packed(embedding: Embedding) -> tuple[bytes, str]:
    errors = [photo.error for photo in embedding.photos]
    vectors = embedding.vectors.astype("<f2").tobytes()
    details = [embedding.vectors.shape[1], embedding.spans, errors]
    if embedding.cues is not None:
        details.append(embedding.cues.tobytes().hex())
    return vectors, json.dumps(details)


def _unpacked(data: bytes, details: str) -> Embedding:
    width, spans, errors, *cues = json.loads(details)
    embedding = unpacked(width, data, spans, bytes.fromhex("".join(cues)))
    return replace(embedding, photos=[PhotoReading(error=error) for error in errors])
