"""Claims and decodes a worker's next batch while it is busy with the present one."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from thali.pipeline.step import Finish, Step
from thali.store.jobs import Lease


@dataclass(slots=True)
class Claimed:
    lease: Lease
    finish: Finish | None = None  # None until its inputs have been read


class ReadAhead:
    def __init__(self, step: Step, claim: Callable[[], Lease | None]) -> None:
        self.batch: Claimed | None = None
        self._step = step
        self._claim = claim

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

    def take(self) -> Claimed | None:
        batch, self.batch = self.batch, None
        return batch

    def _read(self) -> None:
        # What fails here is done again when its turn comes, where each failure has its handling.
        with suppress(Exception):
            if lease := self._claim():
                self.batch = batch = Claimed(lease)
                batch.finish = self._step.start(lease)
