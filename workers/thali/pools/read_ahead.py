"""Claims and decodes a worker's next batch while it is busy with the present one."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from thali.pipeline.step import AnyStep, Finish
from thali.store.jobs import Lease


@dataclass(slots=True)
class Claimed:
    lease: Lease
    finish: Finish | None = None  # None until its inputs have been read
    was_passed: bool = False  # by a more urgent batch
    claimed_at: float = field(default_factory=time.monotonic)


class ReadAhead:
    def __init__(self, step: AnyStep, claim: Callable[[], Lease | None]) -> None:
        self.batch: Claimed | None = None
        self._step = step
        self._claim = claim
        self._taking = threading.Lock()

    @contextmanager
    def after(self, seconds: float) -> Iterator[None]:
        """Reads ahead on another thread, if the block lasts that long."""
        timer = threading.Timer(seconds, self._read)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def take(self, older_than: float = 0) -> Claimed | None:
        """Removes and gives the waiting batch. If several threads ask, only one gets it."""
        with self._taking:
            batch = self.batch
            if batch is None or time.monotonic() - batch.claimed_at < older_than:
                return None
            self.batch = None
            return batch

    def _read(self) -> None:
        # An error is ignored here: the batch runner reads the batch again, and handles it.
        with suppress(Exception):
            if lease := self._claim():
                self.batch = batch = Claimed(lease)
                batch.finish = self._step.start(lease)
