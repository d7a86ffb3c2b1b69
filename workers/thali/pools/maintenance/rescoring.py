"""After a change of model, queues the stored complaints to be scored again, a chunk at a time."""

from thali.store import complaints, jobs, models
from thali.store.jobs import NewJob, Priority
from thali.store.store import Store
from thali_schema.words import Pool

_CHUNK = 1000


def queue_rescoring(store: Store) -> None:
    """Queue the next chunk, once the last one is nearly done."""
    with store.read() as connection:
        if models.rescored_to(connection) is None:
            return
        if jobs.count_pending(connection, Priority.RESCORE) >= _CHUNK:
            return
    with store.write() as connection:
        last_key = models.rescored_to(connection, locked=True)
        if last_key is None:
            return
        keys = complaints.keys_after(connection, last_key, _CHUNK)
        rows = complaints.lock(connection, keys)
        again = [NewJob(key, Pool.FUSION, Priority.RESCORE) for key in keys if not rows[key].erased]
        jobs.enqueue(connection, again, keep_deadline=True)
        # A short chunk is the last: whatever comes after it meets the new model anyway.
        models.set_rescored_to(connection, keys[-1] if len(keys) == _CHUNK else None)
