"""Ends a worker whose batch is stuck, and leaves one that is only slow alone.

A batch may take the time that its size explains on this machine, plus `stuck_seconds`. Time spent
waiting for the database, the photo store or a free core does not count, nor does a frozen process.
"""

import faulthandler
import io
import os
import threading
import time

from PIL import Image

from thali.domain.errors import Stuck
from thali.domain.modalities import KIND_OF_POOL
from thali.pools.batch_runner import BatchRunner, RunningBatch
from thali.store import complaints, photos
from thali.store.store import Store

_MARGIN = 5  # times this worker's fastest time for one part
_CHARACTERS_PER_UNIT = 100
# Generous for a slow core. A JPEG is decoded at a reduced scale; the other formats in full.
_SECONDS_PER_MEGABYTE = 0.2
_SECONDS_PER_JPEG_MEGAPIXEL = 0.01
_SECONDS_PER_OTHER_MEGAPIXEL = 0.25
_UNMEASURED_SECONDS = 300
_LONGEST_TICK_SECONDS = 2
_IDLE_SHARE = 0.1  # of a core
_LONGEST_READ_AHEAD_SECONDS = 1.5  # behind a slow batch, the next is better left to other workers
_LEAST_HUNG_SECONDS = 30


class Watchdog:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._watched: RunningBatch | None = None
        self._clocks = (0.0, 0.0)
        self._spent = 0.0
        self._allowance: float | None = None

    def check(self, runner: BatchRunner) -> None:
        """Call it about twice a second. It gives a stuck batch back, and raises `Stuck`."""
        running = runner.running
        if self.is_stuck(running) and running is not None:
            runner.abandon(running.lease)
            raise Stuck(f"a batch of the {runner.pool} pool was stuck")
        runner.release_next(older_than=_LONGEST_READ_AHEAD_SECONDS)

    def is_stuck(self, running: RunningBatch | None) -> bool:
        before, self._clocks = self._clocks, (time.monotonic(), time.process_time())
        if running is None or running is not self._watched:
            self._watched, self._spent, self._allowance = running, 0, None
            return False
        if not self._store.is_used_by(running.thread):
            wall = min(self._clocks[0] - before[0], _LONGEST_TICK_SECONDS)
            cpu = self._clocks[1] - before[1]
            self._spent += wall if cpu < _IDLE_SHARE * wall / _crowding() else min(wall, cpu)
        overrun = self._spent - self._store.settings.stuck_seconds
        if overrun <= 0:
            return False
        if self._allowance is None:  # not earlier, because measuring a batch reads it again
            self._allowance = allowance(self._store, running)
        return overrun > self._allowance


class HangTimer:
    """Kills the process if native code hangs holding the GIL, which stops `Watchdog` too."""

    def __init__(self, runner: BatchRunner, stuck_seconds: float) -> None:
        self._runner = runner
        self._seconds: float | None = max(_LEAST_HUNG_SECONDS, 2 * stuck_seconds)
        self._lock = threading.Lock()
        runner.on_batch = self.reset  # a batch may hang before the next periodic reset

    def reset(self) -> None:
        with self._lock:
            if self._runner.running and self._seconds:
                faulthandler.dump_traceback_later(self._seconds, exit=True, file=2)
            else:
                faulthandler.cancel_dump_traceback_later()

    def stop(self) -> None:
        self._seconds = None
        self.reset()


def _crowding() -> float:
    """How many threads want each core. On a crowded machine even hard work looks nearly idle."""
    load = os.getloadavg()[0] if hasattr(os, "getloadavg") else 0
    return max(1, load / (os.cpu_count() or 1))


def allowance(store: Store, running: RunningBatch) -> float:
    """The seconds that a batch's size accounts for."""
    keys, unit = running.lease.keys, _MARGIN * running.unit_seconds
    kind = KIND_OF_POOL.get(running.lease.pool)
    with store.read() as connection:
        if not (kind and kind.has_files):
            contents = complaints.contents(connection, keys).values()
            return unit * sum(1 + len(c.text or "") / _CHARACTERS_PER_UNIT for c in contents)
        files = (
            store.photos.get(connection, key, row.digest)
            for key, rows in photos.load(connection, keys).items()
            for row in rows
            if row.usable
        )
        try:
            return sum(unit + _decoding(data) for data in files)
        except Exception:  # a photo was erased, or its store went away
            return _UNMEASURED_SECONDS


def _decoding(data: bytes) -> float:
    with Image.open(io.BytesIO(data)) as photo:
        jpeg = photo.format in ("JPEG", "MPO")
        rate = _SECONDS_PER_JPEG_MEGAPIXEL if jpeg else _SECONDS_PER_OTHER_MEGAPIXEL
        return rate * photo.width * photo.height / 1e6 + _SECONDS_PER_MEGABYTE * len(data) / 1e6
