"""Works off leased rows on threads of an API process, so that a slow host holds up no other."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from thali.domain.errors import ThaliError
from thali.logs import describe
from thali.store.backlog import Backlog
from thali.store.store import Store

log = logging.getLogger(__name__)
_AFTER_ERROR_SECONDS = 30
_AFTER_OUTAGE_SECONDS = 5
_LAST_SECONDS = 3


@dataclass
class Lane:
    backlog: Backlog
    do: Callable[[int], None]  # it ends the row's lease
    threads: int
    busy: dict[threading.Thread, int] = field(default_factory=dict)
    renewed_at: float = 0


class LaneRunner:
    """Each row has a thread of its own, and a lease that ends soon after its process does."""

    work = "work"  # as the log calls it
    pause_seconds = 0.5
    chore_seconds = 3.0

    def __init__(self, store: Store, lanes: Sequence[Lane]) -> None:
        self._store, self._lanes = store, lanes
        self._stopping, self._has_room = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=self.work, daemon=True)

    def chore(self) -> None:
        """Looks for rows that have become due."""

    def __enter__(self) -> Self:
        if self._lanes:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """What is on its way gets a moment to be noted, so that it is not sent again."""
        self._stopping.set()
        self._has_room.set()
        deadline = time.monotonic() + _LAST_SECONDS
        if self._lanes:
            self._thread.join(_LAST_SECONDS)
        for thread in [thread for lane in self._lanes for thread in list(lane.busy)]:
            thread.join(max(0, deadline - time.monotonic()))

    def start_due(self, *, with_chore: bool = True) -> list[threading.Thread]:
        if with_chore:
            self.chore()
        return [thread for lane in self._lanes for thread in self._fill(lane)]

    def _run(self) -> None:
        next_chore, last_fault = 0.0, None
        while not self._stopping.is_set():
            self._has_room.clear()
            if with_chore := time.monotonic() >= next_chore:
                next_chore = time.monotonic() + self.chore_seconds
            try:
                self.start_due(with_chore=with_chore)
                last_fault = None
            except Exception as error:  # the rows are safe, and a later round finds them
                if last_fault != (last_fault := describe(error)):
                    log.warning("%s wait: %s", self.work, last_fault)
                self._stopping.wait(_AFTER_OUTAGE_SECONDS)
                next_chore = time.monotonic() + self.chore_seconds  # lest it stop all the rest
            self._has_room.wait(self.pause_seconds)

    def _fill(self, lane: Lane) -> list[threading.Thread]:
        lease, held = self._store.settings.lease_seconds, list(lane.busy.values())
        if held and time.monotonic() > lane.renewed_at + lease / 4:
            with self._store.write(redoable=True) as connection:
                lane.backlog.renew(connection, held, lease)
            lane.renewed_at = time.monotonic()
        with self._store.read() as connection:
            if len(held) >= lane.threads or not lane.backlog.has_due(connection):
                return []
        with self._store.write(redoable=True) as connection:
            keys = lane.backlog.claim(connection, lane.threads - len(held), lease, held)
        threads = {
            threading.Thread(target=self._do, args=(lane, key), name=self.work, daemon=True): key
            for key in keys
        }
        lane.busy.update(threads)
        for thread in threads:
            thread.start()
        return [*threads]

    def _do(self, lane: Lane, key: int) -> None:
        try:
            lane.do(key)
        except Exception:
            log.exception("%s failed, and will be tried again", self.work)
            fault = f"{self.work} fail; the API's log has the cause"
            with suppress(ThaliError), self._store.write(redoable=True) as connection:
                lane.backlog.put_off(connection, key, _AFTER_ERROR_SECONDS, fault)
        finally:
            del lane.busy[threading.current_thread()]
            self._has_room.set()
