"""One worker as a process of its own."""

import logging
import signal
import threading

from thali.errors import Unavailable
from thali.pipeline.step import Step
from thali.pools.crew import Crew
from thali.store.store import Store

log = logging.getLogger(__name__)


def run_worker(store: Store, step: Step, device: str) -> None:
    """Work until SIGTERM or SIGINT, and finish the batch in hand. A second signal kills."""
    stopping = threading.Event()
    signals = (signal.SIGTERM, signal.SIGINT)

    def stop(*_: object) -> None:
        stopping.set()
        for each in signals:
            signal.signal(each, signal.SIG_DFL)

    for each in signals:
        signal.signal(each, stop)
    while not _schema_is_there(store):
        if stopping.wait(2):
            return
    crew = Crew(store, [(step, device)])
    crew.on_fault = stopping.set
    with crew:
        while not stopping.wait(0.2):  # in short waits, as a signal may reach another thread
            pass


def _schema_is_there(store: Store) -> bool:
    try:
        store.check_schema()
    except Unavailable as outage:
        log.warning("%s", outage)
        return False
    return True
