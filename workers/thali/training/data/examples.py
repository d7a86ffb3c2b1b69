"""Embedded complaints, from a user's file or from the database."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from thali.domain.errors import BadInput
from thali.domain.evidence import Content, Evidence, FileSource
from thali.domain.modalities import KINDS, modalities_of
from thali.encoders.runtime.devices import Device
from thali.pipeline.verdicts import gap_in
from thali.store import complaints, messages, photos, vectors
from thali.store.complaint_rows import ComplaintRow
from thali.store.store import Store
from thali.training.data.embedding import CachingEmbedder, Embedder, EncoderSpecs
from thali.training.data.transcripts import words_of
from thali_schema.complaints import Submission
from thali_schema.models import file_digest
from thali_schema.words import Severity

log = logging.getLogger(__name__)
_CHUNK = 256


@dataclass(frozen=True, slots=True)
class Labelled:
    submission: Submission
    label: Severity


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    evidence: Evidence
    label: Severity | None
    received_at: datetime | None = None
    lost_a_photo: bool = False  # or a voice note: either asks for review
    photo_digests: Sequence[str] = ()  # of the readable photos, as they were sent
    has_unheard_note: bool = False  # so its label may rest on words that it lacks


Progress: TypeAlias = Callable[[Iterable[Example], str, int], Iterable[Example]]
"""Passes examples through while showing a label and how many of a total are done."""


def label_ranks(examples: Iterable[Example]) -> NDArray[np.intp]:
    return np.array([example.label.rank for example in examples if example.label], np.intp)


def embed_rows(rows: Iterable[Labelled], embedder: Embedder) -> Iterator[Example]:
    ahead: deque[tuple[Labelled, bool]] = deque()

    def contents() -> Iterator[Content]:
        for row in rows:
            words, unheard = words_of(row.submission, embedder.device)
            ahead.append((row, unheard))
            yield Content(words, row.submission.metadata, row.submission.photos)

    for evidence in embedder.embed(contents()):
        row, unheard = ahead.popleft()
        readings = [p for part in evidence.embeddings.values() for p in part.photos]
        sent = zip(row.submission.photos, readings, strict=False)
        digests = [file_digest(photo) for photo, reading in sent if not reading.error]
        lost = any(reading.error for reading in readings) or bool(row.submission.photo_errors)
        yield Example(
            row.submission.id or "", evidence, row.label, None, lost or unheard, digests, unheard
        )


def file_examples(
    rows: Iterable[Labelled], encoders: EncoderSpecs, files: FileSource, device: Device
) -> Iterator[Example]:
    return _heard_whole(embed_rows(rows, CachingEmbedder(encoders, files, device)))


def _heard_whole(examples: Iterable[Example]) -> Iterator[Example]:
    """Else "namaste", beside a lost report of a poisoning, would be learnt as critical."""
    left_out = 0
    for example in examples:
        left_out += example.has_unheard_note
        if not example.has_unheard_note:
            yield example
    if left_out:
        log.warning("left out for a voice note with no sure transcript: %d", left_out)


def labelled_examples(
    store: Store, encoders: EncoderSpecs, files: FileSource, device: Device, progress: Progress
) -> list[Example]:
    with store.read() as connection:
        rows = complaints.labelled(connection)
    if not rows:
        raise BadInput("no stored complaint has a label: label some, or name a labelled file")
    examples = stored_examples(store, rows, encoders, files, device)
    return list(_heard_whole(progress(examples, "reading", len(rows))))


def stored_examples(
    store: Store,
    rows: Sequence[ComplaintRow],
    encoders: EncoderSpecs,
    files: FileSource,
    device: Device,
) -> Iterator[Example]:
    """Uses the stored vectors, and embeds the parts that have none from these encoders."""
    embedders = {m: Embedder({m: spec}, files, device) for m, spec in encoders.items()}
    for first in range(0, len(rows), _CHUNK):
        chunk = {row.key: row for row in rows[first : first + _CHUNK]}
        with store.read() as connection:
            contents = complaints.contents(connection, chunk)
            kept = vectors.load(connection, chunk, encoders.values())
            photo_rows = photos.load(connection, chunk)
            said = messages.load(connection, chunk)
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
                evidence = Evidence(found[key], contents[key])
                unheard = any(map(gap_in, messages.voice_notes(said[key])))
                lost = unheard or photos.errors(photo_rows[key]) is not None
                digests = [photo.digest for photo in photos.readable(photo_rows[key])]
                level = row.taught_level
                yield Example(row.id, evidence, level, row.received_at, lost, digests, unheard)


def _with_photos(store: Store, content: Content, rows: Sequence[photos.PhotoRow]) -> Content:
    with store.read() as connection:
        return replace(content, photos=store.photos.read_all(connection, rows))
