"""One Celery worker of one pool, on threads of its own. Embedded mode runs one per pool."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import uuid4

from celery.bootsteps import CLOSE  # type: ignore[attr-defined]  # the stubs lack it
from celery.worker import WorkController

from thali.domain.errors import Stuck, Unavailable
from thali.logs import describe
from thali.pipeline.step import AnyStep
from thali.pools.batch_runner import BatchRunner
from thali.pools.broker import TASK, Broker
from thali.pools.liveness import Liveness
from thali.pools.maintenance.heartbeat import Heartbeat
from thali.pools.maintenance.preload import Preloader
from thali.pools.maintenance.rescoring import queue_rescoring
from thali.pools.maintenance.retention import Retention
from thali.pools.maintenance.watchdog import Watchdog
from thali.pools.waker import Waker
from thali.store import jobs, models
from thali.store.store import Store
from thali.store.workers import Report, State
from thali_schema.words import Pool

log = logging.getLogger(__name__)
_MONITOR_SECONDS = 0.5
_RETENTION_SECONDS = 10
_OUTAGE_PAUSE_SECONDS = 1
_SETTING_UP = threading.Lock()  # Celery sets up with lazy imports and globals


class Worker:
    """It uses Celery's solo pool, as CUDA does not survive a fork. Faults go to `on_fault`."""

    def __init__(
        self,
        store: Store,
        broker: Broker,
        wake: Waker,
        step: AnyStep,
        device: str,
        on_fault: Callable[[Exception], None],
    ) -> None:
        self.pool = step.pool
        self.name = f"{step.pool}-{os.getpid()}-{uuid4().hex[:6]}@{socket.gethostname()}"
        self.ready = threading.Event()
        self.stuck = False
        self.liveness = Liveness()
        self._store = store
        self._broker = broker
        self._wake = wake
        self._on_fault = on_fault
        self.runner = BatchRunner(store, step, wake, read_ahead=step.pool is not Pool.AUDIO)
        self._preloader = Preloader(store, step)
        self._heartbeat = Heartbeat(store, self.runner, self.name, device)
        self._watchdog = Watchdog(store)
        self._stopping = threading.Event()
        self._poll_now = threading.Event()
        self._busy = threading.Lock()
        self._monitoring = threading.Lock()
        self._loaded = False
        self._ended: tuple[State, str | None] | None = None
        self._controller: Any = None

    def report(self) -> Report:
        state, cause = self._ended or self.liveness.state(broker_reachable=self._wake.reachable)
        if state is State.READY and (self.runner.loading or not self._loaded):
            state = State.LOADING
        return Report(
            state=state,
            cause=cause,
            fingerprint=self.runner.fingerprint,
            next_model=self._preloader.readiness,
            histograms=self.runner.metrics.histograms,
            failures=self.runner.metrics.failures,
        )

    def start(self, *, lazy: bool = False) -> None:
        """With `lazy`, the model is loaded when the first work for this pool comes."""
        # Not Celery's timers: a Redis reconnect deletes those.
        self._in_background(self._monitor)
        self._in_background(lambda: self._consume(lazy=lazy or self.pool.is_optional))
        self._in_background(self._poll)
        self._repeat(self._preloader.run, _MONITOR_SECONDS)
        if self.pool is Pool.FUSION:
            self._repeat(lambda: queue_rescoring(self._store), _MONITOR_SECONDS)
            if days := self._store.settings.retention_days:
                self._repeat(Retention(self._store, days).erase_some, _RETENTION_SECONDS)

    def stop(self) -> None:
        """Take no more work. The running batch goes on: see `join`."""
        self._stopping.set()
        self._poll_now.set()

    def join(self) -> None:
        with self._busy, self._monitoring:
            self._record_end(State.STOPPED, None)
        if self._controller:
            # Celery's own stop is for the thread that consumes; this makes its loop end.
            self._controller.consumer.blueprint.state = CLOSE

    def _in_background(self, run: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                run()
            except Exception as error:
                self._fail(error)

        threading.Thread(target=guarded, name=self.pool.value, daemon=True).start()

    def _repeat(self, chore: Callable[[], object], seconds: float) -> None:
        """The chore runs again at once if it returns a true value."""

        def run() -> None:
            more: object = False
            while not self._stopping.wait(0 if more else seconds):
                more = False
                with suppress(Unavailable):  # the monitor reports outages
                    more = chore()

        self._in_background(run)

    def _fail(self, error: Exception) -> None:
        self.stop()
        try:
            self._record_end(State.FAILED, describe(error))
        finally:
            self.stuck = self.stuck or isinstance(error, Stuck)
            self._on_fault(error)

    def _record_end(self, state: State, cause: str | None) -> None:
        self._ended = self._ended or (state, cause)
        with suppress(Unavailable):
            self._heartbeat.beat(self.report())

    def _consume(self, *, lazy: bool) -> None:
        while not lazy and not self._attempt(self.runner.prepare):
            if self._stopping.is_set():
                return
        self._loaded = True
        with _SETTING_UP:
            self._controller = self._new_controller()
        self._controller.start()
        if not self._stopping.is_set():
            raise Unavailable(f"the {self.pool} worker stopped consuming")

    def _new_controller(self) -> Any:
        app = self._broker.new_app()
        app.set_current()

        @app.task(name=TASK, shared=False)
        def work() -> None:
            self.liveness.note_wake_up()
            self._work()

        return WorkController(
            app=app,
            hostname=self.name,
            pool_cls="solo",
            concurrency=1,
            use_eventloop=False,  # a process can have only one
            queues=[self._broker.queue(self.pool)],
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
            ready_callback=self._on_connected,
        )

    def _on_connected(self, _consumer: object) -> None:
        self.liveness.note_connected()
        if not self.ready.is_set():
            with self._monitoring, suppress(Unavailable):
                self._heartbeat.beat(self.report())
            self._wake([self.pool])
            self.ready.set()
            log.info("%s worker ready", self.pool, extra={"facts": {"worker": self.name}})

    def _work(self) -> bool:
        """Do one batch and those that are read ahead of it. Say whether there was one."""
        worked = []
        with self._busy:
            try:
                while not self._stopping.is_set():
                    self._attempt(lambda: worked.append(self.runner.work()))
                    if not self.runner.has_next_batch:
                        break
                self.runner.release_next()
            except Exception as error:
                self._fail(error)
        return any(worked)

    def _poll(self) -> None:
        """Works without a wake-up when the monitor asks, so a broken broker only slows the pool."""
        while self._poll_now.wait() and not self._stopping.is_set():
            self._poll_now.clear()
            while self._work() and self.liveness.polling:
                pass

    def _monitor(self) -> None:
        while True:
            with self._monitoring:
                if self._stopping.is_set() and not self._busy.locked():
                    return
                self._attempt(self._monitor_once)
                self.liveness.monitored_at = time.monotonic()
            time.sleep(_MONITOR_SECONDS)

    def _monitor_once(self) -> None:
        """Waiting jobs are looked for here, which makes a lost wake-up harmless."""
        self._watchdog.check(self.runner)
        self._heartbeat.beat_if_due(self.report())
        with self._store.read() as connection:
            waiting, model = jobs.any_waiting(connection, self.pool), models.active(connection)
        if not self._loaded:
            return
        self.liveness.note_queue(neglected=waiting and not self._busy.locked())
        if waiting or self.liveness.wants_a_wake_up() or not self._wake.reachable:
            self._wake([self.pool])
        if self.runner.needs_attention(model) or (waiting and self.liveness.polling):
            self._poll_now.set()

    def _attempt(self, chore: Callable[[], object]) -> bool:
        try:
            chore()
        except Unavailable as outage:
            if self.liveness.note_outage(outage):
                log.warning("%s: %s", self.pool, outage)
            self._stopping.wait(_OUTAGE_PAUSE_SECONDS)
            return False
        self.liveness.note_success()
        return True
