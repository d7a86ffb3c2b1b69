"""Ends a worker whose batch is stuck, and leaves one that is only slow alone.

A batch may take what the largest complaint would on this machine, plus `stuck_seconds`. Time spent
waiting for the database, the photo store, a decoder or a free core does not count, nor does a
frozen process.
"""

import faulthandler
import threading
import time
from contextlib import suppress
from pathlib import Path

from thali.decoding.pool import FOR_SCORING
from thali.domain.errors import Stuck
from thali.pools.batch_runner import BatchRunner, RunningBatch
from thali.store.store import Store
from thali_schema import limits
from thali_schema.words import Pool

_MARGIN = 5  # times this worker's fastest time for one part
# How many of the smallest parts the largest is worth.
_LARGEST_PART = {Pool.IMAGE: limits.PHOTOS, Pool.TEXT: limits.TEXT_CHARACTERS // 100}
_SPEECH_WINDOW_SECONDS = 600  # for half a minute of speech, on a slow and busy processor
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
            self._watched, self._spent = running, 0
            return False
        pool = running.lease.pool
        decoding = pool is Pool.IMAGE and FOR_SCORING.busy  # which has limits of its own
        if not (decoding or self._store.is_used_by(running.thread)):
            wall = min(self._clocks[0] - before[0], _LONGEST_TICK_SECONDS)
            cpu = self._clocks[1] - before[1]
            working = cpu >= _IDLE_SHARE * wall or _waits_for_a_core()
            self._spent += min(wall, cpu) if working else wall
        parts = len(running.lease.keys) + _LARGEST_PART.get(pool, 0)
        allowance = _MARGIN * running.unit_seconds * parts
        allowance += _SPEECH_WINDOW_SECONDS if pool is Pool.AUDIO else 0
        return self._spent > allowance + self._store.settings.stuck_seconds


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


def _waits_for_a_core() -> bool:
    """Whether another thread is ready to run. On a crowded machine even hard work looks idle."""
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):  # it has just ended
            state = (thread / "stat").read_bytes().rpartition(b")")[2].split()[0]
            if state == b"R" and int(thread.name) != threading.get_native_id():
                return True
    return False
