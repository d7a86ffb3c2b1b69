"""Feeds one worker's step with batches, and decides what each kind of failure costs."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy.exc import ProgrammingError

from thali.errors import (
    DeviceFault,
    MachineFault,
    PhotoMissing,
    PhotoOutOfReach,
    SetupError,
    Unavailable,
)
from thali.logs import TRAFFIC, describe
from thali.pipeline.intake import Wake
from thali.pipeline.step import Step
from thali.pipeline.tally import Tally
from thali.store import complaints, jobs, models, photos
from thali.store.jobs import Lease
from thali.store.store import Store
from thali_schema.models import ModelSpec
from thali_schema.words import Modality, Pool

log = logging.getLogger(__name__)
traffic = logging.getLogger(TRAFFIC)

MAX_ATTEMPTS = 3
_BATCH_SECONDS = 0.75  # so that live work never waits long behind a batch of backfill
_SMALLEST_PACED_BATCH = 4
_BATCHES_BEFORE_GROWING = 100  # after running out of memory
_OUT_OF_REACH_SECONDS = 5


@dataclass(frozen=True, slots=True)
class InHand:
    lease: Lease
    thread: int
    unit_seconds: float  # the least that this worker has needed for one part


def fingerprint_for(pool: Pool, model: ModelSpec) -> str:
    """What a worker of this pool must have loaded."""
    return model.name if pool is Pool.FUSION else model.encoders[Modality(pool.value)].fingerprint


class Stage:
    def __init__(self, store: Store, step: Step, wake: Wake) -> None:
        self.pool = step.pool
        self.in_hand: InHand | None = None
        self.fingerprint: str | None = None
        self.loading = False
        self.tally = Tally()
        self._store = store
        self._step = step
        self._wake = wake
        self._paced_limit = 2 * _SMALLEST_PACED_BATCH
        self._memory_limit: int | None = None
        self._good_batches = 0
        self._unit_seconds = 0.0
        self._to_return: tuple[Lease, int] | None = None

    def prepare(self) -> None:
        """Load and try this pool's share of the active model."""
        with self._store.read() as connection:
            model = models.active(connection)
        if not self._step.is_prepared_for(model):
            self.loading = True
            self._step.prepare(model)
            started = time.monotonic()
            self._check_machine()
            self._unit_seconds = time.monotonic() - started
        self.fingerprint, self.loading = fingerprint_for(self.pool, model), False

    def needs_a_turn(self, active: ModelSpec) -> bool:
        """Whether `work` has something to do even though no job is waiting."""
        outdated = self.fingerprint not in (None, fingerprint_for(self.pool, active))
        return outdated or self._to_return is not None

    def work(self) -> bool:
        """Do one batch, and say whether there was one.

        `Unavailable` means: try later. Any other error means that this worker must end.
        """
        if self._to_return:
            self._give_back(*self._to_return)
        lease = self._claim()
        if lease is None:
            return False
        if lease.more_waiting:
            self._wake([self.pool])  # before the work, so that an idle worker joins in
        started = time.monotonic()
        self.in_hand = InHand(lease, threading.get_ident(), self._unit_seconds)
        try:
            if lease.attempt > MAX_ATTEMPTS:
                self._give_up(lease)
            else:
                self._wake(self._step.process(lease))
                self._note_success(lease, time.monotonic() - started)
        except Exception as error:
            self._recover(lease, error)
        finally:
            self.in_hand = None
        return True

    def abandon(self, lease: Lease) -> None:
        """Give a stuck batch back, from another thread. It took long, so it counts twice."""
        self.tally.failures["stuck"] += 1
        log.error("%s: a batch is stuck", self.pool, extra=self._facts(lease))
        self._give_back(lease, strikes=2)

    def _claim(self) -> Lease | None:
        seconds = self._store.settings.lease_seconds
        while True:
            with self._store.write(redoable=True) as connection:
                model = models.active(connection)
                if self._step.is_prepared_for(model):
                    self.fingerprint, self.loading = fingerprint_for(self.pool, model), False
                    limit = min(self._paced_limit, self._memory_limit or self._step.batch_limit)
                    return jobs.claim(connection, self.pool, limit, seconds)
                if self.fingerprint is None and not jobs.any_waiting(connection, self.pool):
                    return None  # a wake-up alone is no reason for a first load
            self._memory_limit = None
            self.prepare()

    def _note_success(self, lease: Lease, seconds: float) -> None:
        size = len(lease.keys)
        self.tally.batch(size, seconds)
        self._unit_seconds = min(self._unit_seconds, seconds / size)
        self._pace(size, seconds)
        self._good_batches += 1
        if self._memory_limit and self._good_batches % _BATCHES_BEFORE_GROWING == 0:
            self._memory_limit = min(2 * self._memory_limit, self._step.batch_limit)
        if traffic.isEnabledFor(logging.INFO):
            traffic.info("done", extra=self._facts(lease, seconds=round(seconds, 3)))

    def _pace(self, size: int, seconds: float) -> None:
        # A small batch is mostly overhead, so its speed says nothing against a larger one.
        fits = int(size * _BATCH_SECONDS / max(seconds, 1e-6))
        if fits > self._paced_limit or seconds > _BATCH_SECONDS:
            # However slow a part is, a many-core machine needs one for each core.
            least = max(_SMALLEST_PACED_BATCH, self._step.batch_limit // 8)
            self._paced_limit = max(least, min(fits, 4 * self._paced_limit))

    def _give_up(self, lease: Lease) -> None:
        cause = f"the {self.pool} worker failed or stopped on it each time it was tried"
        self._wake(self._step.give_up(lease, cause))
        if self.pool is Pool.FUSION:  # it has a result all the same, so nothing else would show it
            with self._store.write() as connection:
                complaints.lock(connection, lease.keys)
                jobs.mark_given_up(connection, lease, cause)
        self.tally.failures["set_aside"] += 1
        log.error("%s: set a complaint aside", self.pool, extra=self._facts(lease))

    def _recover(self, lease: Lease, error: Exception) -> None:
        size, strikes = len(lease.keys), 0
        try:
            if isinstance(error, PhotoMissing):
                self.tally.failures["photo_missing"] += 1
                self._note_missing(lease, error)
            elif isinstance(error, MemoryError) and size > 1:
                self.tally.failures["memory"] += 1
                self._memory_limit, self._good_batches = size // 2, 0
                log.warning("%s: out of memory; batches now hold %d", self.pool, size // 2)
            elif isinstance(error, Unavailable):
                self.tally.failures["outage"] += 1
                if isinstance(error, PhotoOutOfReach):
                    self._put_off(lease, error.complaint_key)
                raise error
            elif lease.attempt > MAX_ATTEMPTS:
                raise error  # giving up reads no input, so the worker is at fault and would spin
            else:
                self.tally.failures["device" if isinstance(error, MachineFault) else "input"] += 1
                log.error("%s: a batch failed", self.pool, exc_info=error, extra=self._facts(lease))
                self._check_database(error)
                self._check_machine()
                strikes = 1  # the machine works, so the jobs are suspects: each is now tried alone
                if isinstance(error, MachineFault):
                    raise error
        finally:
            self._give_back(lease, strikes)

    def _give_back(self, lease: Lease, strikes: int) -> None:
        """If the database is away it is done later, or each outage would count as an attempt."""
        self._to_return = lease, strikes
        with suppress(Unavailable):
            with self._store.write() as connection:
                complaints.lock(connection, lease.keys)
                jobs.release(connection, lease, strikes=strikes)
            self._to_return = None
        self._wake([self.pool])

    def _put_off(self, lease: Lease, key: int) -> None:
        with self._store.write() as connection:
            complaints.lock(connection, [key])
            jobs.release(connection, _only(lease, key), strikes=0, delay=_OUT_OF_REACH_SECONDS)

    def _note_missing(self, lease: Lease, missing: PhotoMissing) -> None:
        """The photo fails alone: the batch is done again without it."""
        key = missing.complaint_key
        with self._store.write() as connection:
            complaints.lock(connection, [key])
            # None if the complaint was erased meanwhile.
            rows = [r for r in photos.load(connection, [key])[key] if r.digest == missing.digest]
            photos.save(connection, [replace(row, error=str(missing)) for row in rows])
        if rows:
            log.error("%s: %s", self.pool, missing, extra=self._facts(_only(lease, key)))

    def _facts(self, lease: Lease, **more: object) -> dict[str, object]:
        ids = [lease.complaint_ids[key] for key in lease.keys]
        return {
            "facts": {"pool": self.pool, "complaint_ids": ids, "attempt": lease.attempt, **more}
        }

    def _check_database(self, error: Exception) -> None:
        """A database that was migrated or locked down under this worker is no part's fault."""
        self._store.check_schema()
        if isinstance(error, ProgrammingError):
            cause = type(error.orig).__name__
            raise SetupError(f"the database refuses this worker's statements: {cause}") from error

    def _check_machine(self) -> None:
        try:
            self._step.check()
        except Exception as error:
            cause = f"the {self.pool} worker fails on a known good input: {describe(error)}"
            raise DeviceFault(cause) from error


def _only(lease: Lease, key: int) -> Lease:
    return replace(lease, priorities={key: lease.priorities[key]})
