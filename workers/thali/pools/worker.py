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

from celery.bootsteps import CLOSE
from celery.worker import WorkController

from thali.errors import Unavailable
from thali.pipeline.intake import Wake
from thali.pipeline.stage import Stage
from thali.pipeline.step import Step
from thali.pipeline.sweep import Sweeper
from thali.pools.broker import TASK, Broker
from thali.store.store import Store

log = logging.getLogger(__name__)
_SWEEP_SECONDS = 0.5
_OUTAGE_PAUSE_SECONDS = 1
_SETTING_UP = threading.Lock()  # Celery sets up with lazy imports and globals


class Worker:
    """Solo, because CUDA does not survive a fork. It calls `on_fault` if it cannot go on."""

    def __init__(
        self,
        store: Store,
        broker: Broker,
        wake: Wake,
        step: Step,
        device: str,
        on_fault: Callable[[Exception], None],
    ) -> None:
        self.pool = step.pool
        self.name = f"{step.pool}-{os.getpid()}-{uuid4().hex[:6]}@{socket.gethostname()}"
        self.ready = threading.Event()
        self._broker = broker
        self._on_fault = on_fault
        self._stage = Stage(store, step, wake)
        self._sweeper = Sweeper(store, self._stage, wake, self.name, device)
        self._stopping = threading.Event()
        self._busy = threading.Lock()
        self._sweeping = threading.Lock()
        self._controller: Any = None

    def start(self, *, preload: bool = True) -> None:
        """Without `preload`, the model is loaded when the first work for this pool comes."""
        self._in_background(lambda: self._consume(preload=preload))

    def stop(self) -> None:
        """Take no more work. The batch in hand goes on: see `join`."""
        self._stopping.set()

    def join(self) -> None:
        with self._busy, self._sweeping, suppress(Unavailable):
            if self.ready.is_set():
                self._sweeper.sign_off()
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

    def _fail(self, error: Exception) -> None:
        self.stop()
        self._on_fault(error)

    def _consume(self, *, preload: bool) -> None:
        while preload and not self._attempt(self._stage.prepare):
            if self._stopping.is_set():
                return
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
        if not self.ready.is_set():
            self._attempt(self._sweeper.sweep)
            # Not one of Celery's timers: a Redis reconnect deletes those.
            self._in_background(self._sweep)
            self.ready.set()
            log.info("%s worker ready", self.pool)

    def _work(self) -> None:
        with self._busy:
            if not self._stopping.is_set():
                try:
                    self._attempt(self._stage.work)
                except Exception as error:
                    self._fail(error)

    def _sweep(self) -> None:
        while True:
            time.sleep(_SWEEP_SECONDS)
            with self._sweeping:
                if self._stopping.is_set() and self._stage.in_hand is None:
                    return
                self._attempt(self._sweeper.sweep)

    def _attempt(self, chore: Callable[[], object]) -> bool:
        try:
            chore()
        except Unavailable as outage:
            log.warning("%s: %s", self.pool, outage)
            self._stopping.wait(_OUTAGE_PAUSE_SECONDS)
            return False
        return True
