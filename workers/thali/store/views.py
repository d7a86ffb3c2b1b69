"""Stored rows, put together as readers get them."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from thali.domain.errors import NotFound, PhotoMissing
from thali.store import edits, photos, results
from thali.store.complaints import ComplaintRow
from thali.store.photos import PhotoRow
from thali.store.store import Store
from thali_schema.complaints import Complaint, Label, PhotoInfo
from thali_schema.values import Scalar


def whole_complaints(connection: Connection, rows: Collection[ComplaintRow]) -> list[Complaint]:
    keys = [row.key for row in rows]
    photo_rows, old_values = photos.load(connection, keys), edits.load(connection, keys)
    newest = results.newest(connection, keys)
    return [
        Complaint(
            id=row.id,
            sender=row.sender,
            received_at=row.received_at,
            text=row.text,
            photos=[
                PhotoInfo(n=n, error=photo.error)
                for n, photo in enumerate(photos.shown(photo_rows[row.key]))
            ],
            metadata=_photo_fields(photo_rows[row.key]) | row.metadata,
            urgent=row.urgent,
            label=Label(severity=row.label, note=row.label_note) if row.label else None,
            edits=old_values[row.key],
            result=newest.get(row.key),
            result_is_current=row.scored_version == row.version,
        )
        for row in rows
    ]


def _photo_fields(rows: Sequence[PhotoRow]) -> dict[str, Scalar]:
    """Each field from the first photo that has it."""
    last_first = reversed(photos.shown(rows))
    return {name: value for row in last_first for name, value in (row.fields or {}).items()}


def photo_file(store: Store, connection: Connection, key: int, n: int) -> bytes:
    """The photo as it was sent, EXIF and all: not to be served as it is."""
    rows = photos.shown(photos.load(connection, [key])[key])
    if n >= len(rows):
        raise NotFound(f"the complaint has {len(rows)} photos, numbered from 0", "n")
    if not rows[n].usable:
        raise NotFound(f"this photo could not be read: {rows[n].error}", "n")
    try:
        return store.photos.get(connection, key, rows[n].digest)
    except PhotoMissing as error:
        raise NotFound(f"this photo could not be read: {error}", "n") from error
