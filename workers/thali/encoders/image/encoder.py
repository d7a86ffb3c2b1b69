"""Turns photos into vectors, decoding later photos while the network runs on earlier ones."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from thali.decoding.jobs import network_input
from thali.decoding.pool import FOR_SCORING
from thali.domain.errors import BadInput, SetupError
from thali.domain.evidence import (
    Content,
    Embedding,
    Encoder,
    FileSource,
    PhotoReading,
    Unfinished,
    completed,
)
from thali.domain.photos import fullest_copies
from thali.encoders.image.network import BUILDERS
from thali.encoders.image.options import ImageOptions
from thali.encoders.metadata import MetadataEncoder
from thali.encoders.runtime.devices import Device
from thali.encoders.runtime.loading import load_runner
from thali.encoders.runtime.network import Batch
from thali.settings import Settings
from thali_schema.models import EncoderSpec

Pixels: TypeAlias = NDArray[np.uint8]  # height × width × RGB
_Decoded: TypeAlias = tuple[PhotoReading, Pixels | None]
_PATIENCE_SECONDS = 0.75  # for one photo, before other batches may pass


class ImageEncoder(Encoder):
    def __init__(self, spec: EncoderSpec, device: Device, files: FileSource) -> None:
        if spec.kind not in BUILDERS:
            raise SetupError(f"this version of thali has no image encoder of kind '{spec.kind}'")
        self._options = options = ImageOptions.model_validate(spec.options)
        self._fields = (
            MetadataEncoder(options.merge.fields, device, files) if options.merge else None
        )
        self.runner = load_runner(spec, device, files, *BUILDERS[spec.kind])
        self._with_position = Settings.from_environment().photo_position
        self._threads = device.threads
        self._max_batch_size = 32 if device.is_cuda else 1  # one photo already keeps a core busy
        self.batch_limit = 256 if device.is_cuda else 8 * device.threads

    def encode(self, contents: Sequence[Content]) -> list[Embedding]:
        return completed(self.start(contents))

    def start(self, contents: Sequence[Content]) -> Callable[[], list[Embedding]]:
        # A new thread pool for each call, so an urgent batch never queues behind a prefetched one.
        decoders = ThreadPoolExecutor(self._threads, "thali-decode")
        files = (file for content in contents for file in fullest_copies(content.photos))
        decoded = [decoders.submit(self._read, file) for file in files]
        decoders.shutdown(wait=False)
        return lambda: self._embed(contents, map(_when_decoded, decoded))

    def _embed(self, contents: Sequence[Content], decoded: Iterable[_Decoded]) -> list[Embedding]:
        readings: list[PhotoReading] = []
        owners = [content for content in contents for _ in content.photos]

        def readable() -> Iterator[Batch]:
            for owner, (reading, pixels) in zip(owners, decoded, strict=True):
                readings.append(reading)
                if pixels is not None:
                    fields = [self._fields.vector(owner.metadata)] if self._fields else []
                    yield (pixels, *fields)

        outputs = self.runner.run(_batches(readable(), self._batch_size(len(owners))))
        vectors = np.concatenate([np.empty((0, self._options.width), np.float32), *outputs])
        remaining = iter(readings)
        embeddings = []
        for content in contents:
            own = tuple(islice(remaining, len(content.photos)))
            rows = sum(reading.error is None for reading in own)
            embeddings.append(Embedding(vectors[:rows], photos=own))
            vectors = vectors[rows:]
        return embeddings

    def _batch_size(self, photos: int) -> int:
        """Splits the photos evenly, because a GPU pads each batch to a power of two."""
        return math.ceil(photos / math.ceil(photos / self._max_batch_size)) if photos else 1

    def _read(self, data: bytes) -> _Decoded:
        try:
            fields, pixels = FOR_SCORING.run(
                network_input, data, self._options.square, self._with_position
            )
        except BadInput as error:
            return PhotoReading(error=error.cause), None
        return PhotoReading(fields), pixels


def _when_decoded(photo: Future[_Decoded]) -> _Decoded:
    try:
        return photo.result(_PATIENCE_SECONDS)
    except TimeoutError:
        raise Unfinished from None


def _batches(photos: Iterable[Batch], rows: int) -> Iterator[Batch]:
    remaining = iter(photos)
    while batch := list(islice(remaining, rows)):
        yield tuple(map(np.stack, zip(*batch, strict=True)))
