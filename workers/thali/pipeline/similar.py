"""Finds the complaints nearest to one: roughly by signatures, then exactly by vectors."""

from collections.abc import Iterable, Mapping
from itertools import product, starmap
from weakref import WeakKeyDictionary

from thali import likeness
from thali.pipeline import views
from thali.pipeline.signature_index import SignatureIndex
from thali.signatures import pooled, signature
from thali.store import complaints, models, photos, signatures, vectors
from thali.store.photos import PhotoRow
from thali.store.scope import Scope, fold
from thali.store.store import Store
from thali.store.vectors import StoredEmbedding
from thali_schema.similar import Neighbour
from thali_schema.words import Modality

# Each modality's share of the fused vector. What was said and shown outweighs where and when.
WEIGHTS = {Modality.TEXT: 0.45, Modality.IMAGE: 0.45, Modality.METADATA: 0.1}
_CANDIDATES = 200
_indexes: WeakKeyDictionary[Store, SignatureIndex] = WeakKeyDictionary()

_Parts = Mapping[Modality, StoredEmbedding]


def nearest(store: Store, complaint_id: str, scope: Scope, limit: int) -> list[Neighbour]:
    index = _indexes.setdefault(store, SignatureIndex())
    with store.read() as connection:
        row = complaints.find(connection, complaint_id, scope)
        encoders = models.active(connection).encoders.values()
        own = vectors.load(connection, [row.key], encoders)[row.key]
        if not own:
            return []
        wanted = {m: (signature(part.embedding.vectors), WEIGHTS[m]) for m, part in own.items()}
        fingerprints = [encoder.fingerprint for encoder in encoders]
        keys = index.candidates(connection, fingerprints, wanted, scope, _CANDIDATES + limit)
        others = vectors.load(connection, set(keys) - {row.key}, encoders)
        similarity = _similarities(own, others)
        # The index only proposes: what the key may see is decided here, by the database.
        rows = signatures.visible(connection, list(others), scope)
        best = sorted(rows, key=lambda key: (-similarity[key], -key))[:limit]
        found = views.whole_complaints(connection, [rows[key] for key in best])
        photo_rows = photos.load(connection, [row.key, *best])
    own_photos = _hashes(photo_rows[row.key])
    return [
        Neighbour(
            complaint=complaint,
            similarity=round(similarity[key], 4),
            same_text=row.text is not None and fold(row.text) == fold(complaint.text),
            same_photo=any(
                starmap(likeness.same_picture, product(own_photos, _hashes(photo_rows[key])))
            ),
        )
        for key, complaint in zip(best, found, strict=True)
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
    return [str(fields[likeness.FIELD]) for fields in read if likeness.FIELD in fields]
