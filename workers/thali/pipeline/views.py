"""Stored rows, put together as readers get them."""

from collections.abc import Sequence

from sqlalchemy import Connection

from thali.errors import NotFound
from thali.store import edits, jobs, models, photos, results, workers
from thali.store.dialects import AnyRow
from thali.store.photos import PhotoRow
from thali.store.store import Store
from thali_schema.complaints import Complaint, Label, PhotoInfo
from thali_schema.status import ActiveModel, PoolStatus, Status
from thali_schema.values import Scalar
from thali_schema.words import Pool


def whole_complaints(connection: Connection, rows: Sequence[AnyRow]) -> list[Complaint]:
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
    data = store.photos.get(connection, key, rows[n].digest) if rows[n].usable else None
    if data is None:
        raise NotFound(f"this photo could not be read: {rows[n].error or 'it is gone'}", "n")
    return data


def status(connection: Connection) -> Status:
    backlogs, live = jobs.backlogs(connection), workers.count_live(connection)
    model = models.active(connection)
    pools = {}
    for pool in Pool:
        backlog, wait = backlogs.get(pool, (0, None))
        pools[pool] = PoolStatus(
            backlog=backlog, oldest_wait_seconds=wait, workers=live.get(pool, 0)
        )
    encoders = {modality: spec.source for modality, spec in model.encoders.items()}
    return Status(pools=pools, model=ActiveModel(name=model.name, encoders=encoders))
