"""The parts that failed for good."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, case, exists, or_, select, true

from thali.domain.modalities import KINDS
from thali_schema.db import tables
from thali_schema.words import PartState, Pool

c = tables.jobs.c


@dataclass(frozen=True, slots=True)
class Failure:
    key: int
    complaint_id: str
    pool: Pool
    error: str
    retryable: bool  # a file that was refused on arrival was never stored


def find(
    connection: Connection, ids: Collection[str] = (), pool: Pool | None = None
) -> list[Failure]:
    """It includes parts that were embedded without one of their photos."""
    photo = tables.photos.c
    worth_reading = exists().where(
        photo.complaint_key == c.complaint_key,
        photo.stored,
        ~photo.withdrawn,
        or_(c.state == PartState.FAILED.value, photo.error.is_not(None)),
    )
    with_files = [kind.pool.value for kind in KINDS.values() if kind.has_files]
    note = tables.messages.c
    worth_hearing = exists().where(
        note.complaint_key == c.complaint_key, note.stored, note.error.is_not(None)
    )
    retryable = case(
        (c.pool.in_(with_files), worth_reading), (c.pool == Pool.AUDIO, worth_hearing), else_=true()
    )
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
