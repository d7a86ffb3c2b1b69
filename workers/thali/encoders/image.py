"""Turns photos into vectors, decoding the later ones while the network reads the first."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from thali.encoders.runtime import Batch, Builder, Device, load_runner
from thali.encoders.siglip import build_siglip
from thali.errors import BadInput, SetupError
from thali.evidence import Content, Embedding, FileSource, PhotoReading
from thali.photos import read_photo, sharpness
from thali_schema.models import EncoderSpec

Pixels: TypeAlias = NDArray[np.uint8]  # height × width × RGB

BUILDERS: dict[str, Builder] = {"siglip": build_siglip}
"""By kind. Each network takes pixels as they are, and gives vectors of length one."""


class ImageEncoder:
    """The spec's options give the `side` of the network's square input and its vectors' `width`."""

    def __init__(self, spec: EncoderSpec, device: Device, files: FileSource) -> None:
        if spec.kind not in BUILDERS:
            raise SetupError(f"this version of thali has no image encoder of kind '{spec.kind}'")
        self._side = int(str(spec.options["side"]))
        self._width = int(str(spec.options["width"]))
        self.runner = load_runner(spec, device, files, BUILDERS[spec.kind])
        self._decoders = ThreadPoolExecutor(device.threads, "thali-decode")
        # A core with fast products waits for the weights unless a few photos share each reading.
        self._rows = 32 if device.is_cuda else 1 if self.runner.precision == "float32" else 4
        self.batch_limit = 256 if device.is_cuda else 8 * device.threads

    def encode(self, contents: Sequence[Content]) -> list[Embedding]:
        readings: list[PhotoReading] = []
        photos = [photo for content in contents for photo in content.photos]

        def readable() -> Iterator[Pixels]:
            for reading, pixels in self._decoders.map(self._read, photos):
                readings.append(reading)
                if pixels is not None:
                    yield pixels

        outputs = self.runner.run(_batches(readable(), self._rows_for(len(photos))))
        vectors = np.concatenate([np.empty((0, self._width), np.float32), *outputs])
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
            photo = read_photo(data, self._side)
        except BadInput as error:
            return PhotoReading(error=error.cause), None
        square = photo.image.resize((self._side, self._side), Image.Resampling.BILINEAR)
        fields = {**photo.fields, "photo_sharpness": sharpness(square)}
        return PhotoReading(fields), np.asarray(square)


def _batches(photos: Iterable[Pixels], rows: int) -> Iterator[Batch]:
    remaining = iter(photos)
    while batch := list(islice(remaining, rows)):
        yield (np.stack(batch),)
