"""One worker as a process of its own."""

import logging
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

from thali.domain.errors import Unavailable
from thali.pipeline.step import AnyStep
from thali.pools import probe
from thali.pools.liveness import NOT_CONSUMING
from thali.pools.maintenance.watchdog import HangTimer
from thali.pools.probe import Health
from thali.pools.worker import Worker
from thali.pools.worker_group import WorkerGroup
from thali.store.store import Store
from thali.store.workers import State

log = logging.getLogger(__name__)
_UNMONITORED_SECONDS = 60


def run_worker(store: Store, step: AnyStep, device: str) -> None:
    """Work until SIGTERM or SIGINT, and finish the running batch. A second signal kills."""
    stopping = threading.Event()
    signals = (signal.SIGTERM, signal.SIGINT)

    def stop(*_: object) -> None:
        # On another thread: the signal may have interrupted this event's wait, which holds a lock.
        threading.Thread(target=stopping.set).start()
        for each in signals:
            signal.signal(each, signal.SIG_DFL)

    for each in signals:
        signal.signal(each, stop)
    file = probe.file_for(store.settings.home, step.pool)
    try:
        while outage := _database_outage(store):
            _publish(file, Health(outage, ready=False, live=True))
            if stopping.wait(2):
                return
        group = WorkerGroup(store, [(step, device)])
        group.on_fault = stopping.set
        [worker] = group.workers
        hang_timer = HangTimer(worker.runner, store.settings.stuck_seconds)
        with group:
            while not stopping.wait(0.5):  # in short waits, as a signal may reach another thread
                _publish(file, _health(worker))
                hang_timer.reset()
            hang_timer.stop()
    finally:
        with suppress(OSError):
            file.unlink()


def _health(worker: Worker) -> Health:
    report = worker.report()
    if (silence := time.monotonic() - worker.liveness.monitored_at) > _UNMONITORED_SECONDS:
        return Health(f"its chores have hung for {silence:,.0f} s", ready=False, live=False)
    says = report.cause or ("busy" if worker.runner.running else report.state.value)
    ready = worker.ready.is_set() and report.state is State.READY
    return Health(says, ready=ready, live=report.cause != NOT_CONSUMING)


def _publish(file: Path, health: Health) -> None:
    with suppress(OSError):  # a worker needs no writable home; `thali health` names the folder
        probe.write(file, health)


def _database_outage(store: Store) -> str | None:
    try:
        store.check_schema()
    except Unavailable as outage:
        log.warning("%s", outage)
        return str(outage)
    return None
