"""One Celery worker of one pool, on threads of its own. Embedded mode runs four."""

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

from thali.errors import Stuck, Unavailable
from thali.logs import describe
from thali.pipeline.retention import Retention
from thali.pipeline.stage import Stage
from thali.pipeline.standby import Standby
from thali.pipeline.step import Step
from thali.pipeline.sweep import Sweeper, queue_rescoring
from thali.pools.broker import TASK, Broker
from thali.pools.vitals import Vitals
from thali.pools.waker import Waker
from thali.store.store import Store
from thali.store.workers import Report, State
from thali_schema.words import Pool

log = logging.getLogger(__name__)
_SWEEP_SECONDS = 0.5
_RETENTION_SECONDS = 10
_OUTAGE_PAUSE_SECONDS = 1
_SETTING_UP = threading.Lock()  # Celery sets up with lazy imports and globals


class Worker:
    """Solo, because CUDA does not survive a fork. It calls `on_fault` if it cannot go on."""

    def __init__(
        self,
        store: Store,
        broker: Broker,
        wake: Waker,
        step: Step,
        device: str,
        on_fault: Callable[[Exception], None],
    ) -> None:
        self.pool = step.pool
        self.name = f"{step.pool}-{os.getpid()}-{uuid4().hex[:6]}@{socket.gethostname()}"
        self.ready = threading.Event()
        self.stuck = False
        self.vitals = Vitals()
        self._store = store
        self._broker = broker
        self._wake = wake
        self._on_fault = on_fault
        self._stage = Stage(store, step, wake, read_ahead=True)
        self._standby = Standby(store, step)
        self._sweeper = Sweeper(store, self._stage, self.name, device, self.report)
        self._stopping = threading.Event()
        self._turn = threading.Event()
        self._busy = threading.Lock()
        self._sweeping = threading.Lock()
        self._loaded = False
        self._ended: tuple[State, str | None] | None = None
        self._controller: Any = None

    @property
    def has_batch(self) -> bool:
        return self._stage.in_hand is not None

    def before_each_batch(self, call: Callable[[], None]) -> None:
        self._stage.on_batch = call

    def report(self) -> Report:
        state, cause = self._ended or self.vitals.state(broker_reachable=self._wake.reachable)
        if state is State.READY and (self._stage.loading or not self._loaded):
            state = State.LOADING
        return Report(
            state=state,
            cause=cause,
            fingerprint=self._stage.fingerprint,
            next_model=self._standby.readiness,
            histograms=self._stage.tally.histograms,
            failures=self._stage.tally.failures,
        )

    def start(self, *, preload: bool = True) -> None:
        """Without `preload`, the model is loaded when the first work for this pool comes."""
        # Not Celery's timers: a Redis reconnect deletes those.
        self._in_background(self._sweep)
        self._in_background(lambda: self._consume(preload=preload))
        self._in_background(self._take_turns)
        self._repeat(self._standby.look, _SWEEP_SECONDS)
        if self.pool is Pool.FUSION:
            self._repeat(lambda: queue_rescoring(self._store), _SWEEP_SECONDS)
            if days := self._store.settings.retention_days:
                self._repeat(Retention(self._store, days).erase_some, _RETENTION_SECONDS)

    def stop(self) -> None:
        """Take no more work. The batch in hand goes on: see `join`."""
        self._stopping.set()
        self._turn.set()

    def join(self) -> None:
        with self._busy, self._sweeping:
            self._sign_off(State.STOPPED, None)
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
        """The chore goes again at once if it gives something true."""

        def run() -> None:
            more: object = False
            while not self._stopping.wait(0 if more else seconds):
                more = False
                with suppress(Unavailable):  # the sweeper reports outages
                    more = chore()

        self._in_background(run)

    def _fail(self, error: Exception) -> None:
        self.stop()
        try:
            self._sign_off(State.FAILED, describe(error))
        finally:
            self.stuck = self.stuck or isinstance(error, Stuck)
            self._on_fault(error)

    def _sign_off(self, state: State, cause: str | None) -> None:
        self._ended = self._ended or (state, cause)
        with suppress(Unavailable):
            self._sweeper.beat(self.report())

    def _consume(self, *, preload: bool) -> None:
        while preload and not self._attempt(self._stage.prepare):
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
            self.vitals.hear()
            self._work()

        return WorkController(
            app=app,
            hostname=self.name,
            pool_cls="solo",
            concurrency=1,
            use_eventloop=False,  # Celery's is one per process
            queues=[self._broker.queue(self.pool)],
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
            ready_callback=self._on_connected,
        )

    def _on_connected(self, _consumer: object) -> None:
        self.vitals.connect()
        if not self.ready.is_set():
            with self._sweeping, suppress(Unavailable):
                self._sweeper.beat(self.report())
            self._wake([self.pool])
            self.ready.set()
            log.info("%s worker ready", self.pool, extra={"facts": {"worker": self.name}})

    def _work(self) -> bool:
        """Do one batch and those that are read ahead of it. Say whether there was one."""
        worked = []
        with self._busy:
            try:
                while not self._stopping.is_set():
                    self._attempt(lambda: worked.append(self._stage.work()))
                    if not self._stage.has_next_batch:
                        break
                self._stage.release_next()
            except Exception as error:
                self._fail(error)
        return any(worked)

    def _take_turns(self) -> None:
        """Works without a wake-up when the sweeper says so: the broker is then only slowness."""
        while self._turn.wait() and not self._stopping.is_set():
            self._turn.clear()
            while self._work() and self.vitals.polling:
                pass

    def _sweep(self) -> None:
        while True:
            with self._sweeping:
                if self._stopping.is_set() and not self._busy.locked():
                    return
                self._attempt(self._look)
                self.vitals.swept_at = time.monotonic()
            time.sleep(_SWEEP_SECONDS)

    def _look(self) -> None:
        outlook = self._sweeper.sweep()
        if not self._loaded:
            return
        self.vitals.look(neglecting=outlook.jobs_waiting and not self._busy.locked())
        if outlook.jobs_waiting or self.vitals.wants_a_wake_up() or not self._wake.reachable:
            self._wake([self.pool])
        if outlook.needs_a_turn or (outlook.jobs_waiting and self.vitals.polling):
            self._turn.set()

    def _attempt(self, chore: Callable[[], object]) -> bool:
        try:
            chore()
        except Unavailable as outage:
            if self.vitals.note_outage(outage):
                log.warning("%s: %s", self.pool, outage)
            self._stopping.wait(_OUTAGE_PAUSE_SECONDS)
            return False
        self.vitals.note_success()
        return True
