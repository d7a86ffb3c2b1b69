"""A worker's chores between and during batches. They make a lost wake-up harmless."""

import time

from thali.errors import MachineFault
from thali.pipeline.intake import Wake
from thali.pipeline.stage import Stage
from thali.store import complaints, jobs, models, workers
from thali.store.jobs import NewJob, Priority
from thali.store.store import Store
from thali_schema.words import Pool

_BEAT_SECONDS = 5
_RESCORE_CHUNK = 1000


class Stuck(MachineFault):
    """A batch has taken too long. Only ending the process can stop it."""


class Sweeper:
    def __init__(self, store: Store, stage: Stage, wake: Wake, name: str, device: str) -> None:
        self._store = store
        self._stage = stage
        self._wake = wake
        self._name = name
        self._device = device
        self._next_beat = 0.0

    def sweep(self) -> None:
        settings, pool, in_hand = self._store.settings, self._stage.pool, self._stage.in_hand
        clock = time.monotonic()
        if in_hand and clock - in_hand.since > settings.stuck_seconds:
            raise Stuck(f"a {pool} batch has run for over {settings.stuck_seconds:g} s")
        if clock >= self._next_beat:
            with self._store.write() as connection:
                workers.beat(connection, self._name, pool, self._device)
                if in_hand:
                    jobs.renew(connection, in_hand.lease, settings.lease_seconds)
            self._next_beat = clock + min(_BEAT_SECONDS, settings.lease_seconds / 4)
        if pool is Pool.FUSION:
            queue_rescoring(self._store)
        with self._store.read() as connection:
            if jobs.any_waiting(connection, pool):
                self._wake([pool])

    def sign_off(self) -> None:
        with self._store.write() as connection:
            workers.leave(connection, self._name)


def queue_rescoring(store: Store) -> None:
    """After a change of model, queue the next stretch of history once the last is nearly done."""
    with store.read() as connection:
        if models.rescored_to(connection) is None:
            return
        if jobs.count_pending(connection, Priority.RESCORE) >= _RESCORE_CHUNK:
            return
    with store.write() as connection:
        last_key = models.rescored_to(connection, locked=True)
        if last_key is None:
            return
        keys = complaints.keys_after(connection, last_key, _RESCORE_CHUNK)
        rows = complaints.lock(connection, keys)
        again = [NewJob(key, Pool.FUSION, Priority.RESCORE) for key in keys if not rows[key].erased]
        jobs.enqueue(connection, again, keep_deadline=True)
        models.set_rescored_to(connection, keys[-1] if keys else None)
