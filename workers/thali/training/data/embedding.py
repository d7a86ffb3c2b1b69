"""Embeds complaints outside the pools, giving the vectors that the pools would store."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from thali.domain.evidence import Content, Embedding, Encoder, Evidence, FileSource
from thali.domain.modalities import KINDS, modalities_of
from thali.encoders.loading import load_encoder
from thali.encoders.runtime.cache import cache_folder
from thali.encoders.runtime.devices import Device
from thali.store import models, vector_cache
from thali.store.store import Store
from thali_schema.models import EncoderSpec, file_digest
from thali_schema.words import Modality

EncoderSpecs: TypeAlias = Mapping[Modality, EncoderSpec]
_CHUNK_PHOTOS = 32


def overlay(contents: Mapping[str, bytes], files: FileSource) -> FileSource:
    """Adds new files, by their digests, to a source."""
    return lambda digest: contents.get(digest) or files(digest)


def choose_encoders(
    store: Store, model: str | None, own: Mapping[Modality, Sequence[str]]
) -> tuple[EncoderSpecs, FileSource]:
    """The encoders of a model, by default the active one, with the user's own in their place."""
    with store.read() as connection:
        spec = models.named(connection, model) if model else models.active(connection)
    encoders, contents = dict(spec.encoders), {}
    for modality in filter(own.get, own):
        from thali.training.encoders.own_encoders import resolve  # imports torch

        encoders[modality], files = resolve(modality, own[modality])
        contents.update(files)
    return encoders, overlay(contents, store.model_file)


class Embedder:
    """Loads each encoder when the first part for it comes."""

    _chunk_size = 256

    def __init__(self, specs: EncoderSpecs, files: FileSource, device: Device) -> None:
        self._specs, self._files, self.device = specs, files, device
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
            if len(chunk) == self._chunk_size or photos >= _CHUNK_PHOTOS:
                yield from self._embed_chunk(chunk)
                chunk, photos = [], 0
        yield from self._embed_chunk(chunk)

    def _embed_chunk(self, contents: list[Content]) -> Iterator[Evidence]:
        found: list[dict[Modality, Embedding]] = [{} for _ in contents]
        for modality in self._specs:
            if having := [n for n, c in enumerate(contents) if modality in modalities_of(c)]:
                encoded = self._encode(modality, [contents[n] for n in having])
                for n, embedding in zip(having, encoded, strict=True):
                    found[n][modality] = embedding
        for content, embeddings in zip(contents, found, strict=True):
            yield Evidence(embeddings, replace(content, photos=()))

    def _encode(self, modality: Modality, contents: Sequence[Content]) -> list[Embedding]:
        """Rounded to float16, as stored vectors are."""
        if modality not in self._encoders:
            spec = self._specs[modality]
            self._encoders[modality] = load_encoder(spec, self.device, self._files)
        parts = self._encoders[modality].encode(contents)
        return [replace(p, vectors=p.vectors.astype(np.float16).astype(np.float32)) for p in parts]


class CachingEmbedder(Embedder):
    """Encodes only the parts that are not in the vector cache."""

    _chunk_size = 64

    def embed(self, contents: Iterable[Content]) -> Iterator[Evidence]:
        with vector_cache.opened(cache_folder() / "vectors" / "vectors.db") as self._cache:
            yield from super().embed(contents)

    def _encode(self, modality: Modality, contents: Sequence[Content]) -> list[Embedding]:
        if not KINDS[modality].runs_network:  # encoding is quicker than a look-up
            return super()._encode(modality, contents)
        keys = [_cache_key(self._specs[modality], content) for content in contents]
        found = vector_cache.load(self._cache, keys)
        if new := {key: c for key, c in zip(keys, contents, strict=True) if key not in found}:
            encoded = super()._encode(modality, list(new.values()))
            vector_cache.save(self._cache, dict(zip(new, encoded, strict=True)))
            found |= vector_cache.load(self._cache, new)
        return [found[key] for key in keys]


def _cache_key(spec: EncoderSpec, content: Content) -> bytes:
    """A hash of the encoder and of all that it reads."""
    kind = KINDS[spec.modality]
    part = getattr(content, kind.field)
    read: list[object] = list(map(file_digest, part)) if kind.has_files else [part]
    if spec.reads_metadata:
        read.append(sorted(content.metadata.items()))
    return hashlib.sha256(json.dumps([spec.fingerprint, read]).encode()).digest()
