"""Feeds one worker's step with batches, and decides what each kind of failure costs."""

import logging
import time
from dataclasses import dataclass

from thali.errors import DeviceFault, MachineFault
from thali.logs import describe
from thali.pipeline.intake import Wake
from thali.pipeline.step import Step
from thali.store import complaints, jobs, models
from thali.store.jobs import Lease
from thali.store.store import Store

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
_BATCH_SECONDS = 0.75  # so that live work never waits long behind a batch of backfill
_SMALLEST_PACED_BATCH = 4


@dataclass(frozen=True, slots=True)
class InHand:
    lease: Lease
    since: float  # by the monotonic clock


class Stage:
    def __init__(self, store: Store, step: Step, wake: Wake) -> None:
        self.pool = step.pool
        self.in_hand: InHand | None = None
        self._store = store
        self._step = step
        self._wake = wake
        self._paced_limit = 2 * _SMALLEST_PACED_BATCH
        self._memory_limit: int | None = None

    def prepare(self) -> None:
        """Load and try this pool's share of the active model."""
        with self._store.read() as connection:
            model = models.active(connection)
        if not self._step.is_prepared_for(model):
            self._step.prepare(model)
            self._check_machine()

    def work(self) -> bool:
        """Do one batch, and say whether there was one.

        `Unavailable` means: try later. Any other error means that this worker must end.
        """
        lease = self._claim()
        if lease is None:
            return False
        if lease.more_waiting:
            self._wake([self.pool])  # before the work, so that an idle worker joins in
        started = time.monotonic()
        self.in_hand = InHand(lease, started)
        try:
            if lease.attempt > MAX_ATTEMPTS:
                self._give_up(lease)
            else:
                self._wake(self._step.process(lease))
                self._pace(len(lease.keys), time.monotonic() - started)
        except Exception as error:
            self._recover(lease, error)
        finally:
            self.in_hand = None
        return True

    def _claim(self) -> Lease | None:
        seconds = self._store.settings.lease_seconds
        while True:
            with self._store.write() as connection:
                if self._step.is_prepared_for(models.active(connection)):
                    limit = min(self._paced_limit, self._memory_limit or self._step.batch_limit)
                    return jobs.claim(connection, self.pool, limit, seconds)
            self._memory_limit = None
            self.prepare()

    def _pace(self, size: int, seconds: float) -> None:
        # A small batch is mostly overhead, so its speed says nothing against a larger one.
        fits = int(size * _BATCH_SECONDS / max(seconds, 1e-6))
        if fits > self._paced_limit or seconds > _BATCH_SECONDS:
            self._paced_limit = max(_SMALLEST_PACED_BATCH, min(fits, 4 * self._paced_limit))

    def _give_up(self, lease: Lease) -> None:
        with self._store.read() as connection:
            ids = complaints.ids(connection, lease.keys)
        log.error("%s: set aside complaint %r after %d attempts", self.pool, ids[:1], MAX_ATTEMPTS)
        cause = f"the {self.pool} worker failed or stopped on it {MAX_ATTEMPTS} times"
        self._wake(self._step.give_up(lease, cause))

    def _recover(self, lease: Lease, error: Exception) -> None:
        size = len(lease.keys)
        blameless = True
        try:
            if isinstance(error, MachineFault):
                raise error
            if isinstance(error, MemoryError) and size > 1:
                self._memory_limit = size // 2
                log.warning("%s: out of memory; batches now hold %d", self.pool, size // 2)
            else:
                log.error("%s: a batch of %d failed", self.pool, size, exc_info=error)
                self._check_machine()
                blameless = False  # so its jobs are tried again one by one
        finally:
            with self._store.write() as connection:
                complaints.lock(connection, lease.keys)
                jobs.release(connection, lease, blameless=blameless)
        self._wake([self.pool])

    def _check_machine(self) -> None:
        try:
            self._step.check()
        except Exception as error:
            cause = f"the {self.pool} worker fails on a known good input: {describe(error)}"
            raise DeviceFault(cause) from error
