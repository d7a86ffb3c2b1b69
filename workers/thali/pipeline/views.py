"""Stored rows, put together as readers get them."""

from collections.abc import Sequence

from sqlalchemy import Connection

from thali.errors import NotFound, PhotoMissing
from thali.pipeline import diagnosis
from thali.store import counts, edits, models, photos, results, workers
from thali.store.dialects import AnyRow
from thali.store.jobs import Priority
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


def status(connection: Connection, *, for_operator: bool = False) -> Status:
    """Only an operator is told the particulars of a fault, which name hosts and files."""
    backlogs, failed = counts.backlogs(connection), counts.failed(connection)
    live_backlogs = counts.backlogs(connection, Priority.LIVE)
    known, model = workers.recent(connection), models.active(connection)
    pools, findings = {}, []
    for pool in Pool:
        own = [worker for worker in known if worker.pool is pool]
        backlog, wait = backlogs.get(pool, (0, None))
        pools[pool] = PoolStatus(
            backlog=backlog,
            oldest_wait_seconds=wait,
            workers=sum(worker.works for worker in own),
            oldest_live_wait_seconds=live_backlogs.get(pool, (0, None))[1],
            failed=failed.get(pool, 0),
        )
        findings += diagnosis.of_pool(pool, pools[pool], own, model, for_operator=for_operator)
    encoders = {modality: spec.source for modality, spec in model.encoders.items()}
    active = ActiveModel(name=model.name, encoders=encoders)
    return Status(
        pools=pools, model=active, rescoring=counts.rescoring(connection), findings=findings
    )
