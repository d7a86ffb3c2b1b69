"""The work of the image, text and metadata pools."""

import io
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from PIL import Image

from thali.evidence import Content, Embedding, Encoder
from thali.pipeline import schedule
from thali.pipeline.standby import Loader
from thali.pipeline.step import Finish
from thali.store import complaints, jobs, photos, vectors
from thali.store.jobs import Lease
from thali.store.photos import PhotoRow
from thali.store.store import Store
from thali_schema.models import EncoderSpec, ModelSpec
from thali_schema.words import Modality, PartState, Pool

Outcomes: TypeAlias = Mapping[int, tuple[PartState, str | None]]


class Embed:
    _spec: EncoderSpec
    _encoder: Encoder

    def __init__(
        self, store: Store, modality: Modality, load: Callable[[EncoderSpec], Encoder]
    ) -> None:
        self.pool = schedule.POOL_OF[modality]
        self._store = store
        self._modality = modality
        self._loader = Loader(load)

    @property
    def batch_limit(self) -> int:
        return self._encoder.batch_limit

    def is_prepared_for(self, model: ModelSpec) -> bool:
        return hasattr(self, "_spec") and self._spec == model.encoders[self._modality]

    def prepare(self, model: ModelSpec) -> None:
        spec = model.encoders[self._modality]
        self._encoder, self._spec = self._loader.take(spec), spec

    def prepare_ahead(self, model: ModelSpec | None) -> None:
        if model is None:
            self._loader.forget()
        else:
            _try(self._loader.load_ahead(model.encoders[self._modality]))

    def check(self) -> None:
        _try(self._encoder)

    def start(self, lease: Lease) -> Finish:
        contents, photo_rows = self._read(lease.keys)
        encoding = self._encoder.start(list(contents.values()))
        return lambda: self._finish(lease, contents, photo_rows, _finite(encoding()))

    def _finish(
        self,
        lease: Lease,
        contents: Mapping[int, Content],
        photo_rows: Mapping[int, list[PhotoRow]],
        encoded: list[Embedding],
    ) -> set[Pool]:
        embeddings = dict(zip(contents, encoded, strict=True))
        outcomes = {}
        for key, embedding in embeddings.items():
            read = [row for row in photos.shown(photo_rows.get(key, ())) if row.usable]
            for row, reading in zip(read, embedding.photos, strict=True):
                row.fields, row.error = reading.fields, reading.error
            error = photos.errors(photo_rows.get(key, ()))
            if len(embedding.vectors):
                outcomes[key] = PartState.DONE, error
            else:
                outcomes[key] = PartState.FAILED, error or "there is nothing in it to read"
        return self._settle(lease, outcomes, embeddings, contents, photo_rows)

    def give_up(self, lease: Lease, cause: str) -> set[Pool]:
        return self._settle(lease, dict.fromkeys(lease.keys, (PartState.FAILED, cause)), {}, {}, {})

    def _read(self, keys: list[int]) -> tuple[dict[int, Content], Mapping[int, list[PhotoRow]]]:
        with self._store.read() as connection:
            contents = complaints.contents(connection, keys)
            if self._modality is not Modality.IMAGE:
                return contents, {}
            photo_rows = photos.load(connection, keys)
            for key, rows in photo_rows.items():
                usable = [row for row in photos.shown(rows) if row.usable]
                files = [self._store.photos.get(connection, key, row.digest) for row in usable]
                contents[key] = replace(contents[key], photos=files)
        return contents, photo_rows

    def _settle(
        self,
        lease: Lease,
        outcomes: Outcomes,
        embeddings: Mapping[int, Embedding],
        contents: Mapping[int, Content],
        photo_rows: Mapping[int, list[PhotoRow]],
    ) -> set[Pool]:
        with self._store.write(redoable=True) as connection:
            complaints.lock(connection, lease.keys)
            settled = jobs.settle(connection, lease, outcomes)
            done = {key: embeddings[key] for key in settled if outcomes[key][0] is PartState.DONE}
            vectors.save(connection, self._spec, done, contents)
            photos.save(connection, [row for key in settled for row in photo_rows.get(key, ())])
            return schedule.after_parts_settle(connection, settled)


def _finite(embeddings: list[Embedding]) -> list[Embedding]:
    if not all(np.isfinite(embedding.vectors).all() for embedding in embeddings):
        raise FloatingPointError("the encoder gave a vector that is not finite")
    return embeddings


def _try(encoder: Encoder) -> None:
    """On a known good input."""
    photo = io.BytesIO()
    Image.new("RGB", (64, 64), "orange").save(photo, "JPEG")
    content = Content("The dal was warm.", {"district": "Saran"}, [photo.getvalue()])
    _finite(encoder.encode([content]))
