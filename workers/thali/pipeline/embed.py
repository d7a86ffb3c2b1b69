"""The work of a modality's pool: turn one part of each complaint into vectors, and store them."""

import io
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from PIL import Image

from thali.domain.evidence import Content, Embedding, Encoder
from thali.domain.modalities import KINDS
from thali.pipeline import apart, schedule
from thali.pipeline.step import Finish, Step
from thali.store import complaints, jobs, messages, photos, vectors
from thali.store.jobs import Lease, Part
from thali.store.photos import PhotoRow
from thali.store.store import Store
from thali_schema.models import EncoderSpec, ModelSpec
from thali_schema.words import Modality, PartState, Pool


class Embed(Step[EncoderSpec, Encoder]):
    def __init__(
        self, store: Store, modality: Modality, load: Callable[[EncoderSpec], Encoder]
    ) -> None:
        self._kind = KINDS[modality]
        super().__init__(store, self._kind.pool, load)

    @property
    def batch_limit(self) -> int:
        return self._loaded.batch_limit

    def start(self, lease: Lease) -> Finish:
        photo_rows: Mapping[int, list[PhotoRow]] = {}
        with self._store.read() as connection:
            contents = complaints.contents(connection, lease.keys)
            is_text = self._kind.modality is Modality.TEXT
            talks = [key for key, content in contents.items() if is_text and content.has_messages]
            said = messages.load(connection, talks)
            if self._kind.has_files:
                photo_rows = photos.load(connection, lease.keys)
            for key, rows in photo_rows.items():
                files = self._store.photos.read_all(connection, rows)
                contents[key] = replace(contents[key], photos=files)
        encoding = apart.start_encoding(self._loaded, contents, said)

        def finish() -> set[Pool]:
            embeddings = dict(zip(contents, _finite(encoding()), strict=True))
            outcomes = {k: _outcome(e, photo_rows.get(k, [])) for k, e in embeddings.items()}
            return self._settle(lease, outcomes, embeddings, contents, photo_rows)

        return finish

    def give_up(self, lease: Lease, cause: str) -> set[Pool]:
        outcomes = dict.fromkeys(lease.keys, Part(PartState.FAILED, cause))
        return self._settle(lease, outcomes, {}, {}, {})

    def _spec_of(self, model: ModelSpec) -> EncoderSpec:
        return model.encoders[self._kind.modality]

    def _try(self, loaded: Encoder) -> None:
        photo = io.BytesIO()
        Image.new("RGB", (64, 64), "orange").save(photo, "JPEG")
        content = Content("The dal was warm.", {"district": "Saran"}, [photo.getvalue()])
        _finite(loaded.encode([content]))

    def _settle(
        self,
        lease: Lease,
        outcomes: Mapping[int, Part],
        embeddings: Mapping[int, Embedding],
        contents: Mapping[int, Content],
        photo_rows: Mapping[int, list[PhotoRow]],
    ) -> set[Pool]:
        with self._store.write(redoable=True) as connection:
            complaints.lock(connection, lease.keys)
            settled = jobs.settle(connection, lease, outcomes)
            done = {k: embeddings[k] for k in settled if outcomes[k].state is PartState.DONE}
            vectors.save(connection, self._spec, done, contents)
            photos.save(connection, [row for key in settled for row in photo_rows.get(key, ())])
            return schedule.after_parts_settle(connection, settled)


def _outcome(embedding: Embedding, photo_rows: list[PhotoRow]) -> Part:
    """It also notes in each photo's row what the encoder found."""
    for row, reading in zip(photos.readable(photo_rows), embedding.photos, strict=True):
        row.fields, row.error = reading.fields, reading.error
    error = photos.errors(photo_rows)
    if len(embedding.vectors):
        return Part(PartState.DONE, error)
    return Part(PartState.FAILED, error or "there is nothing in it to read")


def _finite(embeddings: list[Embedding]) -> list[Embedding]:
    parts = [*embeddings, *(each.apart for each in embeddings if each.apart)]
    if not all(np.isfinite(part.vectors).all() for part in parts):
        raise FloatingPointError("the encoder gave a vector that is not finite")
    return embeddings
