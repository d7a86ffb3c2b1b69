"""Queues the parts that failed again."""

from collections.abc import Sequence
from dataclasses import replace

from thali.domain.modalities import KINDS
from thali.store import complaints, failures, jobs, messages, photos, vectors
from thali.store.failures import Failure
from thali.store.jobs import NewJob, Priority
from thali.store.store import Store
from thali_schema.words import Pool

_CHUNK = 500


def retry(store: Store, failed: Sequence[Failure]) -> int:
    """Queue them behind live work, and give their number. Workers find them within a second."""
    count = 0
    for start in range(0, len(failed), _CHUNK):
        chunk = failed[start : start + _CHUNK]
        wanted = {(failure.key, failure.pool) for failure in chunk}
        with store.write() as connection:
            complaints.lock(connection, {failure.key for failure in chunk})
            # Again under the lock: one may have been edited or erased since it was listed.
            current = failures.find(connection, {failure.complaint_id for failure in chunk})
            again = [f for f in current if f.retryable and (f.key, f.pool) in wanted]
            for kind in (kind for kind in KINDS.values() if kind.has_files):
                keys = [failure.key for failure in again if failure.pool is kind.pool]
                rows = (row for own in photos.load(connection, keys).values() for row in own)
                photos.save(connection, [replace(row, error=None) for row in rows if row.stored])
                vectors.mark_partial(connection, keys, kind.modality)
            said = messages.load(connection, [f.key for f in again if f.pool is Pool.AUDIO])
            notes = (row for own in said.values() for row in own if row.stored and row.error)
            messages.save(connection, [replace(row, error=None) for row in notes])
            jobs.enqueue(connection, [NewJob(f.key, f.pool, Priority.BACKFILL) for f in again])
        count += len(again)
    return count
