"""Lists the parts that failed, and queues them again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection, exists, or_, select

from thali.store import complaints, jobs, photos, vectors
from thali.store.jobs import NewJob, Priority
from thali.store.store import Store
from thali_schema.db import tables
from thali_schema.words import Modality, PartState, Pool

c = tables.jobs.c
_CHUNK = 500


@dataclass(frozen=True, slots=True)
class Failure:
    key: int
    complaint_id: str
    pool: Pool
    error: str
    retryable: bool  # a photo that was refused on arrival was never stored


def find(
    connection: Connection, ids: Collection[str] = (), pool: Pool | None = None
) -> list[Failure]:
    """Also the image parts that were done without one of their photos."""
    photo = tables.photos.c
    worth_reading = exists().where(
        photo.complaint_key == c.complaint_key,
        photo.stored,
        ~photo.withdrawn,
        or_(c.state == PartState.FAILED.value, photo.error.is_not(None)),
    )
    retryable = or_(c.pool != Pool.IMAGE.value, worth_reading)
    query = select(c.complaint_key, tables.complaints.c.id, c.pool, c.error, retryable)
    query = query.join_from(tables.jobs, tables.complaints).where(c.error.is_not(None))
    if ids:
        query = query.where(tables.complaints.c.id.in_(ids))
    if pool:
        query = query.where(c.pool == pool.value)
    return [
        Failure(key, complaint_id, Pool(its_pool), error, bool(can_retry))
        for key, complaint_id, its_pool, error, can_retry in connection.execute(
            query.order_by(c.complaint_key, c.pool)
        )
    ]


def retry(store: Store, failures: Sequence[Failure]) -> int:
    """Queue them behind live work, and give their number. The workers' sweeps find them."""
    count = 0
    for start in range(0, len(failures), _CHUNK):
        chunk = failures[start : start + _CHUNK]
        wanted = {(failure.key, failure.pool) for failure in chunk}
        with store.write() as connection:
            complaints.lock(connection, {failure.key for failure in chunk})
            # Again under the lock: one may have been edited or erased since it was listed.
            current = find(connection, {failure.complaint_id for failure in chunk})
            again = [f for f in current if f.retryable and (f.key, f.pool) in wanted]
            _forget_photo_errors(connection, [f.key for f in again if f.pool is Pool.IMAGE])
            jobs.enqueue(connection, [NewJob(f.key, f.pool, Priority.BACKFILL) for f in again])
        count += len(again)
    return count


def _forget_photo_errors(connection: Connection, keys: list[int]) -> None:
    rows = (row for own in photos.load(connection, keys).values() for row in own)
    photos.save(connection, [replace(row, error=None) for row in rows if row.stored])
    vectors.mark_partial(connection, keys, Modality.IMAGE)
