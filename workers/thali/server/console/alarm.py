"""The long poll by which an open page hears of new criticals. `static/alarm.js` is its client.

One loop in each API process reads the database, however many pages wait.
"""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress

from fastapi import HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from thali.domain.errors import Unavailable
from thali.server import access
from thali.server.console import pages, session
from thali.server.console.alarm_board import Board, Place, Summary
from thali.server.service import Service, Shared, unless_gone

router = pages.new_router()
HOLD_SECONDS = 25.0  # proxies drop a request that is silent for much longer
_PAUSE_SECONDS, _STALE_SECONDS, _IDLE_SECONDS = 0.4, 10.0, 10.0
_SECONDS_A_PAGE, _LONGEST_REST = 0.01, 5.0


class Watch:
    def __init__(self) -> None:
        self.turns = asyncio.Semaphore(3)  # so that a crowd of pages leaves intake its threads
        self._board = Board()
        self._summaries: dict[Place, Summary] = {}
        self._waiters: defaultdict[Place, set[asyncio.Event]] = defaultdict(set)
        self._loop: asyncio.Task[None] | None = None
        self._read_at: float | None = None
        self._asked_at = 0.0

    async def news(self, service: Service, place: Place, seen: str) -> Summary:
        """As soon as it is not the version that was `seen`, and else after a while."""
        deadline, woken = time.monotonic() + HOLD_SECONDS, asyncio.Event()
        self._waiters[place].add(woken)
        self._asked_at = time.monotonic()
        try:
            if self._loop is None or self._loop.done():
                self._loop = asyncio.create_task(self._run(service))
            if self._read_at is None:
                await _wait(woken, _STALE_SECONDS)
            elif seen:  # in a flood, the pages of one place share a hundred answers a second
                await asyncio.sleep(min(len(self._waiters[place]) * _SECONDS_A_PAGE, _LONGEST_REST))
            while (found := self._summary(place)).version == seen and time.monotonic() < deadline:
                await _wait(woken, deadline - time.monotonic())
            return found
        finally:
            self._waiters[place].remove(woken)
            self._asked_at = time.monotonic()

    def _summary(self, place: Place) -> Summary:
        if self._read_at is None or time.monotonic() - self._read_at > _STALE_SECONDS:
            raise Unavailable("new criticals cannot be read just now")
        if place not in self._summaries:
            self._summaries[place] = self._board.summary(place)
        return self._summaries[place]

    async def _run(self, service: Service) -> None:
        def update() -> set[Place]:
            with service.store.read() as connection:
                return self._board.update(connection)

        try:
            while self._is_wanted() and not service.long_polls.closing:
                changed = await run_in_threadpool(update)
                self._wake(changed.union(self._waiters) if self._read_at is None else changed)
                self._read_at = time.monotonic()
                await asyncio.sleep(_PAUSE_SECONDS)
        except Unavailable:
            pass  # each page is told, and the next one that asks starts the loop again
        finally:
            self._read_at = None
            self._board.doubt()
            self._wake(set(self._waiters))

    def _is_wanted(self) -> bool:
        return time.monotonic() - self._asked_at < _IDLE_SECONDS or any(self._waiters.values())

    def _wake(self, places: set[Place]) -> None:
        for place in places:
            self._summaries.pop(place, None)
            for woken in self._waiters.get(place, ()):
                woken.set()


async def _wait(woken: asyncio.Event, seconds: float) -> None:
    woken.clear()
    with suppress(TimeoutError):
        await asyncio.wait_for(woken.wait(), seconds)


@router.get("/alarm")
async def hear(request: Request, service: Shared, seen: str = "") -> Response:
    watch: Watch = request.app.state.alarm
    async with watch.turns:
        caller = access.permit(await session.signed_in(request), access.READERS)
    place = tuple(caller.scope.folded.values())
    try:
        summary = await unless_gone(request, watch.news(service, place, seen))
    except HTTPException as gone:
        return Response(status_code=gone.status_code)  # nobody is there to read an error page
    async with watch.turns:
        await session.signed_in(request)  # it may have ended meanwhile
    return Response(summary.document, media_type="application/json")
