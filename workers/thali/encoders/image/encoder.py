"""Turns photos into vectors, decoding the later ones while the network reads the first."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from thali.domain import phash
from thali.domain.errors import BadInput, SetupError
from thali.domain.evidence import Content, Embedding, Encoder, FileSource, PhotoReading
from thali.domain.photos import read_photo, sharpness
from thali.encoders.image.network import build_image_network
from thali.encoders.image.options import ImageOptions
from thali.encoders.image.siglip import build_siglip, build_siglip_int8
from thali.encoders.metadata import MetadataEncoder
from thali.encoders.runtime.loading import Batch, Builder, Device, load_runner
from thali.settings import Settings
from thali_schema.models import EncoderSpec
from thali_schema.values import Scalar

Pixels: TypeAlias = NDArray[np.uint8]  # height × width × RGB

BUILDERS: dict[str, tuple[Builder, Builder | None]] = {
    "siglip": (build_siglip, build_siglip_int8),
    # No int8: nothing says that a user's photos resemble the samples that would check it.
    "backbone": (build_image_network, None),
}
"""By kind, in float32 and int8. Each network takes raw pixels, and gives vectors of length one."""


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
        self._rows = 32 if device.is_cuda else 1  # one photo's patches saturate a core
        self.batch_limit = 256 if device.is_cuda else 8 * device.threads

    def encode(self, contents: Sequence[Content]) -> list[Embedding]:
        return self.start(contents)()

    def start(self, contents: Sequence[Content]) -> Callable[[], list[Embedding]]:
        # Threads of its own, so that an urgent batch never waits for one that was read ahead.
        decoders = ThreadPoolExecutor(self._threads, "thali-decode")
        decoded = decoders.map(self._read, [photo for c in contents for photo in c.photos])
        decoders.shutdown(wait=False)
        return lambda: self._embed(contents, decoded)

    def _embed(
        self, contents: Sequence[Content], decoded: Iterable[tuple[PhotoReading, Pixels | None]]
    ) -> list[Embedding]:
        readings: list[PhotoReading] = []
        owners = [content for content in contents for _ in content.photos]

        def readable() -> Iterator[Batch]:
            for owner, (reading, pixels) in zip(owners, decoded, strict=True):
                readings.append(reading)
                if pixels is not None:
                    fields = [self._fields.vector(owner.metadata)] if self._fields else []
                    yield (pixels, *fields)

        outputs = self.runner.run(_batches(readable(), self._rows_for(len(owners))))
        vectors = np.concatenate([np.empty((0, self._options.width), np.float32), *outputs])
        unclaimed = iter(readings)
        embeddings = []
        for content in contents:
            own = tuple(islice(unclaimed, len(content.photos)))
            rows = sum(reading.error is None for reading in own)
            embeddings.append(Embedding(vectors[:rows], photos=own))
            vectors = vectors[rows:]
        return embeddings

    def _rows_for(self, photos: int) -> int:
        """Batches of one size, as a GPU pads each to a power of two."""
        return math.ceil(photos / math.ceil(photos / self._rows)) if photos else 1

    def _read(self, data: bytes) -> tuple[PhotoReading, Pixels | None]:
        try:
            photo = read_photo(data, self._options.shortest_side, with_position=self._with_position)
        except BadInput as error:
            return PhotoReading(error=error.cause), None
        square = self._options.square(photo.image)
        seen: dict[str, Scalar] = {
            "photo_sharpness": sharpness(square),
            phash.FIELD: phash.phash_of(photo.image),
        }
        return PhotoReading({**photo.fields, **seen}), np.asarray(square)


def _batches(photos: Iterable[Batch], rows: int) -> Iterator[Batch]:
    remaining = iter(photos)
    while batch := list(islice(remaining, rows)):
        yield tuple(map(np.stack, zip(*batch, strict=True)))
