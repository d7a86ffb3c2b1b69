"""A worker's chores between and during batches. They make a lost wake-up harmless."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from thali.errors import Stuck
from thali.pipeline.patience import Patience
from thali.pipeline.stage import Stage
from thali.store import complaints, jobs, models, workers
from thali.store.jobs import NewJob, Priority
from thali.store.store import Store
from thali.store.workers import Report
from thali_schema.words import Pool

_BEAT_SECONDS = 3
_LONGEST_READ_AHEAD_SECONDS = 1.5  # behind a slow batch, the next is better left to other workers
_RESCORE_CHUNK = 1000


@dataclass(frozen=True, slots=True)
class Outlook:
    jobs_waiting: bool
    needs_a_turn: bool


class Sweeper:
    def __init__(
        self, store: Store, stage: Stage, name: str, device: str, report: Callable[[], Report]
    ) -> None:
        self._store = store
        self._stage = stage
        self._name = name
        self._device = device
        self._report = report
        self._patience = Patience(store)
        self._next_beat = 0.0
        self._last_said: tuple[object, ...] = ()

    def sweep(self) -> Outlook:
        """Raises `Stuck`, having given the batch back, if the worker must end."""
        in_hand, report = self._stage.in_hand, self._report()
        if self._patience.has_run_out(in_hand) and in_hand is not None:
            self._stage.abandon(in_hand.lease)
            raise Stuck(f"a batch of the {self._stage.pool} pool was stuck")
        self._stage.release_next(older_than=_LONGEST_READ_AHEAD_SECONDS)
        if time.monotonic() >= self._next_beat or _gist(report) != self._last_said:
            self.beat(report)
        with self._store.read() as connection:
            return Outlook(
                jobs.any_waiting(connection, self._stage.pool),
                self._stage.needs_a_turn(models.active(connection)),
            )

    def beat(self, report: Report) -> None:
        """Record a heartbeat, and renew this worker's leases."""
        lease_seconds, leases = self._store.settings.lease_seconds, self._stage.leases
        with self._store.write() as connection:
            if not self._last_said:
                workers.forget_old(connection)
            workers.beat(connection, self._name, self._stage.pool, self._device, report)
            for lease in leases:
                jobs.renew(connection, lease, lease_seconds)
        self._last_said = _gist(report)
        self._next_beat = time.monotonic() + min(_BEAT_SECONDS, lease_seconds / 4)


def _gist(report: Report) -> tuple[object, ...]:
    return report.state, report.fingerprint, report.next_model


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
        # A short stretch is the last: whatever comes after it meets the new model anyway.
        models.set_rescored_to(connection, keys[-1] if len(keys) == _RESCORE_CHUNK else None)
