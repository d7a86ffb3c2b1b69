"""Tells a stuck batch from a slow one.

A batch is allowed what its size accounts for on this machine, plus `stuck_seconds`. Only its own
time counts: not a wait for the database or the photo store, a frozen process or a turn on the CPU.
"""

import io
import os
import time

from PIL import Image

from thali.pipeline.stage import InHand
from thali.store import complaints, photos
from thali.store.store import Store
from thali_schema.words import Pool

_MARGIN = 5  # times the best that this worker has done
_CHARACTERS_PER_UNIT = 100
# Generous for a slow core. A JPEG is decoded at a reduced scale; the other formats in full.
_SECONDS_PER_MEGABYTE = 0.2
_SECONDS_PER_JPEG_MEGAPIXEL = 0.01
_SECONDS_PER_OTHER_MEGAPIXEL = 0.25
_UNWEIGHED_SECONDS = 300
_LONGEST_TICK_SECONDS = 2
_IDLE_SHARE = 0.1  # of a core


class Patience:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._watched: InHand | None = None
        self._clocks = (0.0, 0.0)
        self._spent = 0.0
        self._allowance: float | None = None

    def has_run_out(self, in_hand: InHand | None) -> bool:
        """Call it about twice a second."""
        before, self._clocks = self._clocks, (time.monotonic(), time.process_time())
        if in_hand is None or in_hand is not self._watched:
            self._watched, self._spent, self._allowance = in_hand, 0, None
            return False
        if not self._store.is_serving(in_hand.thread):
            wall = min(self._clocks[0] - before[0], _LONGEST_TICK_SECONDS)
            cpu = self._clocks[1] - before[1]
            self._spent += wall if cpu < _IDLE_SHARE * wall / _crowding() else min(wall, cpu)
        overrun = self._spent - self._store.settings.stuck_seconds
        if overrun <= 0:
            return False
        if self._allowance is None:  # only now: weighing a batch means reading it again
            self._allowance = allowance(self._store, in_hand)
        return overrun > self._allowance


def _crowding() -> float:
    """How many threads want each core. On a crowded machine even hard work looks nearly idle."""
    load = os.getloadavg()[0] if hasattr(os, "getloadavg") else 0
    return max(1, load / (os.cpu_count() or 1))


def allowance(store: Store, in_hand: InHand) -> float:
    """The seconds that a batch's size accounts for."""
    keys, unit = in_hand.lease.keys, _MARGIN * in_hand.unit_seconds
    with store.read() as connection:
        if in_hand.lease.pool is not Pool.IMAGE:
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
            return _UNWEIGHED_SECONDS


def _decoding(data: bytes) -> float:
    with Image.open(io.BytesIO(data)) as photo:
        jpeg = photo.format in ("JPEG", "MPO")
        rate = _SECONDS_PER_JPEG_MEGAPIXEL if jpeg else _SECONDS_PER_OTHER_MEGAPIXEL
        return rate * photo.width * photo.height / 1e6 + _SECONDS_PER_MEGABYTE * len(data) / 1e6
