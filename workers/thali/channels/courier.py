"""Works off downloads and replies, on threads of each API process that has a channel."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from thali.channels import fetching, kobo
from thali.channels.whatsapp import replying
from thali.channels.whatsapp.graph import Graph
from thali.channels.whatsapp.payload import WHATSAPP
from thali.domain.errors import ThaliError
from thali.logs import describe
from thali.pipeline.edit_rules import KOBO
from thali.pipeline.intake import Wake
from thali.store import chats, downloads
from thali.store.channel_work import Backlog
from thali.store.store import Store

log = logging.getLogger(__name__)
_PAUSE_SECONDS = 0.5
_CLOSINGS_SECONDS = 3
_AFTER_ERROR_SECONDS = 30
_AFTER_OUTAGE_SECONDS = 5
_LAST_SECONDS = 3
_THREADS = 12  # of each lane


@dataclass
class _Lane:
    backlog: Backlog
    do: Callable[[int], None]
    busy: dict[threading.Thread, int] = field(default_factory=dict)
    renewed_at: float = 0


class Courier:
    """Each row has a thread of its own, and a lease that ends soon after its process does."""

    def __init__(self, store: Store, wake: Wake) -> None:
        self._store, settings = store, store.settings
        self._lanes: list[_Lane] = []
        self._stopping, self._has_room = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="courier", daemon=True)
        fetch = partial(fetching.fetch, store, wake)
        if settings.whatsapp_access_token:
            graph = Graph(settings)
            self._lanes += [
                _Lane(downloads.backlog(WHATSAPP), partial(fetch, graph.media)),
                _Lane(chats.BACKLOG, partial(replying.attend, store, wake, graph)),
            ]
        if settings.kobo_token:
            get = kobo.Server(settings).attachment
            self._lanes.append(_Lane(downloads.backlog(KOBO), partial(fetch, get)))

    def __enter__(self) -> Self:
        if self._lanes:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """A reply that is on its way gets a moment to be noted, so that it is not sent again."""
        self._stopping.set()
        self._has_room.set()
        deadline = time.monotonic() + _LAST_SECONDS
        if self._lanes:
            self._thread.join(_LAST_SECONDS)
        for thread in [thread for lane in self._lanes for thread in list(lane.busy)]:
            thread.join(max(0, deadline - time.monotonic()))

    def start_due(self, *, closings: bool = True) -> list[threading.Thread]:
        if closings and self._store.settings.whatsapp_access_token:
            replying.notice_closings(self._store)
        return [thread for lane in self._lanes for thread in self._fill(lane)]

    def _run(self) -> None:
        next_closings = 0.0
        while not self._stopping.is_set():
            self._has_room.clear()
            if closings := time.monotonic() >= next_closings:
                next_closings = time.monotonic() + _CLOSINGS_SECONDS
            try:
                self.start_due(closings=closings)
            except Exception as error:  # the rows are safe, and a later round finds them
                log.warning("downloads and replies wait: %s", describe(error))
                self._stopping.wait(_AFTER_OUTAGE_SECONDS)
            self._has_room.wait(_PAUSE_SECONDS)

    def _fill(self, lane: _Lane) -> list[threading.Thread]:
        lease, held = self._store.settings.lease_seconds, list(lane.busy.values())
        if held and time.monotonic() > lane.renewed_at + lease / 4:
            with self._store.write(redoable=True) as connection:
                lane.backlog.renew(connection, held, lease)
            lane.renewed_at = time.monotonic()
        with self._store.read() as connection:
            if len(held) >= _THREADS or not lane.backlog.has_due(connection):
                return []
        with self._store.write(redoable=True) as connection:
            keys = lane.backlog.claim(connection, _THREADS - len(held), lease)
        threads = {
            threading.Thread(target=self._do, args=(lane, key), name="channel", daemon=True): key
            for key in keys
            if key not in held
        }
        lane.busy.update(threads)
        for thread in threads:
            thread.start()
        return [*threads]

    def _do(self, lane: _Lane, key: int) -> None:
        try:
            lane.do(key)
        except Exception:
            log.exception("a download or a reply failed, and will be tried again")
            fault = "a channel's work fails; the API's log has the cause"
            with suppress(ThaliError), self._store.write(redoable=True) as connection:
                lane.backlog.put_off(connection, key, _AFTER_ERROR_SECONDS, fault)
        finally:
            del lane.busy[threading.current_thread()]
            self._has_room.set()
