"""Claims batches of jobs for one worker, runs its step on them, and handles failures."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, ProgrammingError

from thali.domain.errors import (
    DeviceFault,
    MachineFault,
    PhotoMissing,
    PhotoOutOfReach,
    SetupError,
    Unavailable,
)
from thali.domain.evidence import Unfinished
from thali.domain.modalities import fingerprint_for
from thali.logs import TRAFFIC, describe
from thali.pipeline.intake import Wake
from thali.pipeline.step import AnyStep
from thali.pools.batch_metrics import BatchMetrics
from thali.pools.batch_size import BatchSize
from thali.pools.read_ahead import Claimed, ReadAhead
from thali.store import claims, complaints, jobs, models, photos
from thali.store.jobs import Lease, Part, Priority
from thali.store.store import Store
from thali_schema.models import ModelSpec
from thali_schema.words import PartState, Pool

log = logging.getLogger(__name__)
traffic = logging.getLogger(TRAFFIC)

MAX_ATTEMPTS = 3
_OUT_OF_REACH_SECONDS = 5
_EARLIEST_READ_AHEAD_SECONDS = 0.02


@dataclass(frozen=True, slots=True)
class RunningBatch:
    lease: Lease
    thread: int
    unit_seconds: float  # the least that this worker has needed for one part


class BatchRunner:
    def __init__(
        self, store: Store, step: AnyStep, wake: Wake, *, read_ahead: bool = False
    ) -> None:
        """With `read_ahead`, call `work` until `has_next_batch` is false, or `release_next`."""
        self.pool = step.pool
        self.running: RunningBatch | None = None
        self.fingerprint: str | None = None
        self.loading = False
        self.metrics = BatchMetrics()
        self.on_batch: Callable[[], None] = lambda: None
        self._store = store
        self._step = step
        self._wake = wake
        step.on_progress = self._note_progress
        self._size = BatchSize()
        self._turns = claims.Turns()
        self._paused: list[Lease] = []  # long batches that are letting another pass
        self._unit_seconds = 0.0
        self._last_seconds = 0.0
        self._reads_ahead = read_ahead
        self._next = ReadAhead(step, self._claim_ahead)
        self._to_return: dict[str, tuple[Lease, int]] = {}  # by token, with their attempts

    @property
    def has_next_batch(self) -> bool:
        return self._next.batch is not None

    @property
    def leases(self) -> list[Lease]:
        return [batch.lease for batch in (self._next.batch, self.running) if batch] + self._paused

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

    def needs_attention(self, active: ModelSpec) -> bool:
        """Whether `work` has something to do even though no job is waiting."""
        outdated = self.fingerprint not in (None, fingerprint_for(self.pool, active))
        return outdated or bool(self._to_return)

    def work(self) -> bool:
        """Do one batch, and say whether there was one.

        `Unavailable` means: try later. Any other error means that this worker must end.
        """
        for unreturned in list(self._to_return.values()):
            self._give_back(*unreturned)
        batch = self._claim()
        if batch is None:
            return False
        self._run(batch)
        return True

    def release_next(self, older_than: float = 0) -> None:
        """Give back the batch that was read ahead, without counting an attempt against it."""
        if batch := self._next.take(older_than):
            self._give_back(batch.lease, attempts=0)

    def abandon(self, lease: Lease) -> None:
        """Give a stuck batch back, from another thread. That counts as two attempts."""
        self.metrics.failures["stuck"] += 1
        log.error("%s: a batch is stuck", self.pool, extra=self._facts(lease))
        self._give_back(lease, attempts=2)
        self.release_next()

    @contextmanager
    def _holding(self, lease: Lease) -> Iterator[None]:
        """Inside this block the heartbeat renews the lease, and the watchdog times the batch."""
        self.running = RunningBatch(lease, threading.get_ident(), self._unit_seconds)
        try:
            self.on_batch()
            yield
        finally:
            self.running = None

    def _note_progress(self) -> None:
        """The watchdog times each `RunningBatch` from its start."""
        self.running = self.running and replace(self.running)

    def _run(self, batch: Claimed) -> None:
        lease = batch.lease
        if lease.more_waiting:
            self._wake([self.pool])  # before the work, so that an idle worker joins in
        try:
            with self._reading_ahead(lease):
                self._do(batch)
        except Exception as error:
            self.release_next()
            with self._holding(lease):
                self._recover(lease, error)

    def _do(self, batch: Claimed) -> None:
        lease, seconds = batch.lease, 0.0
        while True:
            started = time.monotonic()
            with self._holding(lease), suppress(Unfinished):
                if lease.attempt > MAX_ATTEMPTS:
                    return self._give_up(lease)
                batch.finish = batch.finish or self._step.start(lease)
                self._wake(batch.finish())
                return self._note_success(lease, seconds + time.monotonic() - started)
            seconds += time.monotonic() - started
            if lease.attempt == 1:  # a suspect must not take another down with it
                self._let_one_pass(lease)

    def _let_one_pass(self, lease: Lease) -> None:
        """Do one batch that is more urgent than this long one, or short and live or as urgent."""
        priority = min(lease.priorities.values())
        passing_up_to = priority - 1 if self._paused else max(priority, Priority.LIVE)
        self._paused.append(lease)
        try:
            self.release_next()
            with self._store.write(redoable=True) as connection:
                passing = self._lease(connection, range(passing_up_to + 1), priority)
            if passing:
                self._run(Claimed(passing))
        finally:
            self._paused.pop()

    def _reading_ahead(self, lease: Lease) -> AbstractContextManager[None]:
        suspect = lease.attempt > 1 or self._size.memory_limit or self._paused
        if suspect or self.has_next_batch or not (self._reads_ahead and lease.more_waiting):
            return nullcontext()
        # It waits a little, so that an idle worker can claim the next batch first.
        return self._next.after(max(self._last_seconds / 2, _EARLIEST_READ_AHEAD_SECONDS))

    def _claim(self) -> Claimed | None:
        while True:
            with self._store.write(redoable=True) as connection:
                model = models.active(connection)
                if self._step.is_prepared_for(model):
                    self.fingerprint, self.loading = fingerprint_for(self.pool, model), False
                    lease = self._lease(connection, self._more_urgent_than_next(connection))
                    break
                if self.fingerprint is None and not jobs.any_waiting(connection, self.pool):
                    return None  # the model is first loaded when a job is waiting
            self.release_next()
            self._size.memory_limit = None
            self.prepare()
        if lease and (ahead := self._next.batch):
            ahead.was_passed = True
        return Claimed(lease) if lease else self._next.take()

    def _more_urgent_than_next(self, connection: Connection) -> range | None:
        """The priorities that go before the batch that was read ahead; None if there is none."""
        ahead = self._next.batch
        if ahead and (best := jobs.best_priority(connection, ahead.lease)) is not None:
            # Live work gives way only once, or a flood of urgent words would hold it for good.
            return range(0 if ahead.was_passed and best <= Priority.LIVE else best)
        self._next.take()  # if there was one, its complaints were all edited or erased
        return None

    def _claim_ahead(self) -> Lease | None:
        with self._store.write(redoable=True) as connection:
            return self._lease(connection, second_batch_of=list(Priority))

    def _lease(
        self,
        connection: Connection,
        second_batch_of: Collection[int] | None,
        paused: int | None = None,
    ) -> Lease | None:
        limit = self._size.limit(self._step.batch_limit)
        seconds = self._store.settings.lease_seconds
        return claims.claim(
            connection, self.pool, limit, seconds, second_batch_of, self._turns, paused
        )

    def _note_success(self, lease: Lease, seconds: float) -> None:
        size = len(lease.keys)
        self.metrics.batch(size, seconds)
        self._unit_seconds = min(self._unit_seconds, seconds / size)
        self._last_seconds = seconds
        self._size.note_success(lease.work, seconds, self._step.batch_limit)
        if traffic.isEnabledFor(logging.INFO):
            traffic.info("done", extra=self._facts(lease, seconds=round(seconds, 3)))

    def _give_up(self, lease: Lease) -> None:
        cause = f"the {self.pool} worker failed or stopped on it each time it was tried"
        try:
            self._wake(self._step.give_up(lease, cause))
        except DBAPIError as error:  # it refuses even that, so only the job can show the failure
            self._check_database(error)
            refused = dict.fromkeys(
                lease.keys, Part(PartState.FAILED, "the database refuses its rows")
            )
            with self._store.write() as connection:
                complaints.lock(connection, lease.keys)
                jobs.settle(connection, lease, refused)
        if self.pool is Pool.FUSION:  # it still gets a result, so the job must show the failure
            with self._store.write() as connection:
                complaints.lock(connection, lease.keys)
                jobs.mark_given_up(connection, lease, cause)
        self.metrics.failures["set_aside"] += 1
        log.error("%s: set a complaint aside", self.pool, extra=self._facts(lease))

    def _recover(self, lease: Lease, error: Exception) -> None:
        size, attempts = len(lease.keys), 0
        try:
            if isinstance(error, PhotoMissing):
                self.metrics.failures["photo_missing"] += 1
                self._note_missing(lease, error)
            elif isinstance(error, MemoryError) and size > 1:
                self.metrics.failures["memory"] += 1
                self._size.note_out_of_memory(lease.work)
                log.warning("%s: out of memory; batches are now half the size", self.pool)
            elif isinstance(error, Unavailable):
                self.metrics.failures["outage"] += 1
                if isinstance(error, PhotoOutOfReach):
                    self._put_off(lease, error.complaint_key)
                raise error
            elif lease.attempt > MAX_ATTEMPTS:
                raise error  # giving up reads no input, so the fault is the worker's own
            else:
                self.metrics.failures["device" if isinstance(error, MachineFault) else "input"] += 1
                log.error("%s: a batch failed", self.pool, exc_info=error, extra=self._facts(lease))
                self._check_database(error)
                self._check_machine()
                attempts = 1  # the machine works, so a job is at fault: each is now tried alone
                if isinstance(error, MachineFault):
                    raise error
        finally:
            self._give_back(lease, attempts)

    def _give_back(self, lease: Lease, attempts: int) -> None:
        """During an outage this is put off, not dropped: an expired lease counts as an attempt."""
        self._to_return[lease.token] = lease, attempts
        with suppress(Unavailable):
            with self._store.write() as connection:
                complaints.lock(connection, lease.keys)
                jobs.release(connection, lease, attempts=attempts)
            self._to_return.pop(lease.token, None)
        self._wake([self.pool])

    def _put_off(self, lease: Lease, key: int) -> None:
        with self._store.write() as connection:
            complaints.lock(connection, [key])
            jobs.release(connection, _only(lease, key), attempts=0, delay=_OUT_OF_REACH_SECONDS)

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
        """Raises if the schema or its permissions changed, so that no job is blamed for that."""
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
