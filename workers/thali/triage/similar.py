"""Finds the complaints nearest to one: roughly by SimHash, then exactly by vectors."""

from collections.abc import Iterable, Mapping
from itertools import product, starmap
from weakref import WeakKeyDictionary

from thali.domain import phash
from thali.domain.modalities import KINDS
from thali.domain.simhash import pooled, simhash_of
from thali.domain.text import fold
from thali.store import complaint_lists, complaints, models, photos, vectors
from thali.store.photos import PhotoRow
from thali.store.scope import Scope
from thali.store.store import Store
from thali.store.vectors import StoredEmbedding
from thali.triage import views
from thali.triage.simhash_index import SimhashIndex
from thali_schema.similar import Neighbour
from thali_schema.words import Modality

WEIGHTS = {modality: kind.similarity_weight for modality, kind in KINDS.items()}
_CANDIDATES = 200
_indexes: WeakKeyDictionary[Store, SimhashIndex] = WeakKeyDictionary()

_Parts = Mapping[Modality, StoredEmbedding]


def nearest(store: Store, complaint_id: str, scope: Scope, limit: int) -> list[Neighbour]:
    index = _indexes.setdefault(store, SimhashIndex())
    with store.read() as connection:
        row = complaints.find(connection, complaint_id, scope)
        encoders = models.active(connection).encoders.values()
        own = vectors.load(connection, [row.key], encoders)[row.key]
        if not own:
            return []
        wanted = {m: (simhash_of(part.embedding.vectors), WEIGHTS[m]) for m, part in own.items()}
        fingerprints = [encoder.fingerprint for encoder in encoders]
        keys = index.candidates(connection, fingerprints, wanted, scope, _CANDIDATES + limit)
        others = vectors.load(connection, set(keys) - {row.key}, encoders)
        similarity = _similarities(own, others)
        # The index only proposes: what the key may see is decided here, by the database.
        seen = complaint_lists.sizes(connection, list(others), scope)
        nearest_first = sorted(seen, key=lambda key: (-similarity[key], -key))[:limit]
        found = views.by_key(connection, complaint_lists.fitting(connection, nearest_first), scope)
        photo_rows = photos.load(connection, [row.key, *found])
    own_photos = _hashes(photo_rows[row.key])
    return [
        Neighbour(
            complaint=complaint,
            similarity=round(similarity[key], 4),
            same_text=row.text is not None and fold(row.text) == fold(complaint.text),
            same_photo=any(
                starmap(phash.same_picture, product(own_photos, _hashes(photo_rows[key])))
            ),
        )
        for key, complaint in found.items()
    ]


def _similarities(own: _Parts, others: Mapping[int, _Parts]) -> dict[int, float]:
    """A modality that the other lacks counts as 0; one that only the other has does not count."""
    total = sum(WEIGHTS[modality] for modality in own)
    fused = {m: pooled(part.embedding.vectors) * (WEIGHTS[m] / total) for m, part in own.items()}
    return {
        key: sum(float(fused[m] @ pooled(parts[m].embedding.vectors)) for m in parts.keys() & fused)
        for key, parts in others.items()
    }


def _hashes(rows: Iterable[PhotoRow]) -> list[str]:
    read = [row.fields or {} for row in rows if row.usable]
    return [str(fields[phash.FIELD]) for fields in read if phash.FIELD in fields]
