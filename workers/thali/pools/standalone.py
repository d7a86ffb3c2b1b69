"""One worker as a process of its own."""

import faulthandler
import logging
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

from thali.errors import Unavailable
from thali.pipeline.step import Step
from thali.pools import probe
from thali.pools.crew import Crew
from thali.pools.probe import Health
from thali.pools.vitals import NOT_CONSUMING
from thali.pools.worker import Worker
from thali.store.store import Store
from thali.store.workers import State

log = logging.getLogger(__name__)
_UNSWEPT_SECONDS = 60
_LEAST_HUNG_SECONDS = 30


def run_worker(store: Store, step: Step, device: str) -> None:
    """Work until SIGTERM or SIGINT, and finish the batch in hand. A second signal kills."""
    stopping = threading.Event()
    signals = (signal.SIGTERM, signal.SIGINT)

    def stop(*_: object) -> None:
        # Not from the handler: it may have interrupted this very event's wait, lock in hand.
        threading.Thread(target=stopping.set).start()
        for each in signals:
            signal.signal(each, signal.SIG_DFL)

    for each in signals:
        signal.signal(each, stop)
    file = probe.file_for(store.settings.home, step.pool)
    hung_seconds = max(_LEAST_HUNG_SECONDS, 2 * store.settings.stuck_seconds)
    try:
        while outage := _database_outage(store):
            _publish(file, Health(outage, ready=False, live=True))
            if stopping.wait(2):
                return
        crew = Crew(store, [(step, device)])
        crew.on_fault = stopping.set
        [worker] = crew.workers
        arming = threading.Lock()

        def reset_hang_timer() -> None:
            # Native code that hangs holding the GIL stops the sweeper too, but not this timer.
            with arming:
                if worker.has_batch and not stopping.is_set():
                    faulthandler.dump_traceback_later(hung_seconds, exit=True, file=2)
                else:
                    faulthandler.cancel_dump_traceback_later()

        worker.before_each_batch(reset_hang_timer)  # it may hang before the loop below next looks
        with crew:
            while not stopping.wait(0.5):  # in short waits, as a signal may reach another thread
                _publish(file, _health(worker))
                reset_hang_timer()
            reset_hang_timer()
    finally:
        with suppress(OSError):
            file.unlink()


def _health(worker: Worker) -> Health:
    report = worker.report()
    if (unswept := time.monotonic() - worker.vitals.swept_at) > _UNSWEPT_SECONDS:
        return Health(f"its chores have hung for {unswept:,.0f} s", ready=False, live=False)
    says = report.cause or ("busy" if worker.has_batch else report.state.value)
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
