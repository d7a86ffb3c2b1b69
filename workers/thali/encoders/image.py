"""Turns photos into vectors, decoding the later ones while the network reads the first."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from thali import likeness
from thali.encoders.image_network import build_image_network
from thali.encoders.image_options import ImageOptions
from thali.encoders.metadata import MetadataEncoder
from thali.encoders.runtime import Batch, Builder, Device, load_runner
from thali.encoders.siglip import build_siglip
from thali.errors import BadInput, SetupError
from thali.evidence import Content, Embedding, FileSource, PhotoReading
from thali.photos import read_photo, sharpness
from thali_schema.models import EncoderSpec
from thali_schema.values import Scalar

Pixels: TypeAlias = NDArray[np.uint8]  # height × width × RGB

BUILDERS: dict[str, Builder] = {"siglip": build_siglip, "backbone": build_image_network}
"""By kind. Each network takes pixels as they are, and gives vectors of length one."""


class ImageEncoder:
    def __init__(self, spec: EncoderSpec, device: Device, files: FileSource) -> None:
        if spec.kind not in BUILDERS:
            raise SetupError(f"this version of thali has no image encoder of kind '{spec.kind}'")
        self._options = options = ImageOptions.model_validate(spec.options)
        self._fields = (
            MetadataEncoder(options.merge.fields, device, files) if options.merge else None
        )
        self.runner = load_runner(spec, device, files, BUILDERS[spec.kind])
        self._decoders = ThreadPoolExecutor(device.threads, "thali-decode")
        # A core with fast products waits for the weights unless a few photos share each reading.
        self._rows = 32 if device.is_cuda else 1 if self.runner.precision == "float32" else 4
        self.batch_limit = 256 if device.is_cuda else 8 * device.threads

    def encode(self, contents: Sequence[Content]) -> list[Embedding]:
        readings: list[PhotoReading] = []
        photos = [photo for content in contents for photo in content.photos]

        def readable() -> Iterator[Batch]:
            owners = (content for content in contents for _ in content.photos)
            for reading, pixels in self._decoders.map(self._read, photos):
                readings.append(reading)
                metadata = next(owners).metadata
                if pixels is not None:
                    yield (pixels, self._fields.vector(metadata)) if self._fields else (pixels,)

        outputs = self.runner.run(_batches(readable(), self._rows_for(len(photos))))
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
        """Batches of one size, in whole rounds of the lanes, so that none waits for another."""
        rounds = math.ceil(photos / (self.runner.lanes * self._rows))
        return math.ceil(photos / (self.runner.lanes * rounds)) if photos else 1

    def _read(self, data: bytes) -> tuple[PhotoReading, Pixels | None]:
        try:
            photo = read_photo(data, self._options.shortest_side)
        except BadInput as error:
            return PhotoReading(error=error.cause), None
        square = self._options.square(photo.image)
        seen: dict[str, Scalar] = {
            "photo_sharpness": sharpness(square),
            likeness.FIELD: likeness.picture_hash(photo.image),
        }
        return PhotoReading({**photo.fields, **seen}), np.asarray(square)


def _batches(photos: Iterable[Batch], rows: int) -> Iterator[Batch]:
    remaining = iter(photos)
    while batch := list(islice(remaining, rows)):
        yield tuple(map(np.stack, zip(*batch, strict=True)))
