"""Every few seconds, records that a worker is alive and renews the leases on its batches.

It also frees the jobs of its pool that a step of the clock has stranded.
"""

import time

from thali.pools.batch_runner import BatchRunner
from thali.store import jobs, workers
from thali.store.store import Store
from thali.store.workers import Report

_INTERVAL_SECONDS = 3


class Heartbeat:
    def __init__(self, store: Store, runner: BatchRunner, name: str, device: str) -> None:
        self._store = store
        self._runner = runner
        self._name = name
        self._device = device
        self._due = 0.0
        self._recorded: tuple[object, ...] = ()

    def beat_if_due(self, report: Report) -> None:
        """A change of state or model is recorded at once."""
        if time.monotonic() >= self._due or _essentials(report) != self._recorded:
            self.beat(report)

    def beat(self, report: Report) -> None:
        lease_seconds, leases = self._store.settings.lease_seconds, self._runner.leases
        with self._store.write() as connection:
            if not self._recorded:
                workers.forget_old(connection)
            workers.beat(connection, self._name, self._runner.pool, self._device, report)
            jobs.follow_clock(connection, self._runner.pool, lease_seconds)
            for lease in leases:
                jobs.renew(connection, lease, lease_seconds)
        self._recorded = _essentials(report)
        self._due = time.monotonic() + min(_INTERVAL_SECONDS, lease_seconds / 4)


def _essentials(report: Report) -> tuple[object, ...]:
    return report.state, report.fingerprint, report.next_model
