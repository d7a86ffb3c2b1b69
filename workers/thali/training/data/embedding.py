"""Embeds complaints outside the pools, giving the vectors that the pools would store."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from thali.domain.evidence import Content, Embedding, Encoder, Evidence, FileSource
from thali.domain.modalities import modalities_of
from thali.encoders.loading import load_encoder
from thali.encoders.runtime.devices import Device
from thali_schema.models import EncoderSpec
from thali_schema.words import Modality

_CHUNK = 256
_CHUNK_PHOTOS = 32


class Embedder:
    """Loads each encoder when the first part for it comes."""

    def __init__(
        self, specs: Mapping[Modality, EncoderSpec], files: FileSource, device: Device
    ) -> None:
        self._specs, self._files, self._device = specs, files, device
        self._encoders: dict[Modality, Encoder] = {}

    def embed(self, contents: Iterable[Content]) -> Iterator[Evidence]:
        """One for each content, in order. Photos that are all unreadable give no rows.

        It reads only a little ahead, so a progress bar around `contents` follows the work.
        """
        chunk: list[Content] = []
        photos = 0
        for content in contents:
            chunk.append(content)
            photos += len(content.photos)
            if len(chunk) == _CHUNK or photos >= _CHUNK_PHOTOS:
                yield from self._embed_chunk(chunk)
                chunk, photos = [], 0
        yield from self._embed_chunk(chunk)

    def _embed_chunk(self, contents: list[Content]) -> Iterator[Evidence]:
        found: list[dict[Modality, Embedding]] = [{} for _ in contents]
        for modality, spec in self._specs.items():
            having = [n for n, content in enumerate(contents) if modality in modalities_of(content)]
            if having and modality not in self._encoders:
                self._encoders[modality] = load_encoder(spec, self._device, self._files)
            if having:
                encoded = self._encoders[modality].encode([contents[n] for n in having])
                for n, embedding in zip(having, encoded, strict=True):
                    stored = embedding.vectors.astype(np.float16).astype(np.float32)
                    found[n][modality] = replace(embedding, vectors=stored)
        for content, embeddings in zip(contents, found, strict=True):
            yield Evidence(embeddings, replace(content, photos=()))
