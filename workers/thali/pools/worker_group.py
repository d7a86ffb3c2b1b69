"""The workers of one process: one for `thali worker`, one per pool in embedded mode."""

import logging
import os
import threading
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import Self

from thali.domain.errors import MachineFault, ThaliError
from thali.logs import describe
from thali.pipeline.step import AnyStep
from thali.pools.broker import Broker
from thali.pools.waker import Waker
from thali.pools.worker import Worker
from thali.store.store import Store

log = logging.getLogger(__name__)
_EXIT_GRACE_SECONDS = 2


class WorkerGroup:
    def __init__(
        self, store: Store, steps: Iterable[tuple[AnyStep, str]], *, lazy: bool = False
    ) -> None:
        """`steps` come with the names of their devices."""
        broker = Broker.of(store.settings)
        self.wake = Waker(broker)
        self.on_fault: Callable[[], None] = lambda: None
        self._faults: list[Exception] = []
        self._lazy = lazy
        self.workers = [
            Worker(store, broker, self.wake, step, device, self._fail) for step, device in steps
        ]

    @property
    def ready(self) -> bool:
        return not self._faults and all(worker.ready.is_set() for worker in self.workers)

    def raise_fault(self) -> None:
        if self._faults:
            raise self._faults[0]

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, ThaliError | OSError | ImportError):
            # Python would print its message on exit, and that can quote a complaint.
            log.error("a worker failed", exc_info=error)
            error = MachineFault(f"a worker failed: {describe(error)}")
        self._faults.append(error)
        self.on_fault()

    def __enter__(self) -> Self:
        for worker in self.workers:
            worker.start(lazy=self._lazy)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        """Let the running batches finish, then raise the fault that ended a worker, if any."""
        for worker in self.workers:
            worker.stop()
        for worker in self.workers:
            joining = threading.Thread(target=worker.join, daemon=True)
            joining.start()
            while joining.is_alive() and not worker.stuck:
                joining.join(0.1)
        self.wake.close()
        if any(worker.stuck for worker in self.workers):
            # At exit Python waits for the encoder's threads, and the stuck one never returns.
            ending = threading.Timer(_EXIT_GRACE_SECONDS, os._exit, [2])
            ending.daemon = True
            ending.start()
        if error is None:
            self.raise_fault()
