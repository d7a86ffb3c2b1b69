"""Long polls. One loop watches the feed's head for all of a process's waiting requests."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from starlette.concurrency import run_in_threadpool

from thali.domain.errors import Unavailable
from thali.store import feed
from thali.store.store import Store

Found = TypeVar("Found")
_QUICKEST_SECONDS, _SLOWEST_SECONDS = 0.002, 0.1


class LongPolls:
    def __init__(self, store: Store) -> None:
        self.closing = False
        """Once this is set, every waiting request is answered at once."""
        self._store = store
        self._waiters: dict[asyncio.Event, str | None] = {}
        self._loop: asyncio.Task[None] | None = None
        self._last_asked = 0.0
        self._asked = asyncio.Event()  # a wait for one complaint cuts a long pause short

    async def until(
        self,
        look: Callable[[], tuple[Found, bool]],
        seconds: float,
        complaint_id: str | None = None,
    ) -> Found:
        """Call `look` after each new revision (of one complaint) until it says that it is done."""
        if not seconds:
            return (await run_in_threadpool(look))[0]
        deadline = time.monotonic() + seconds
        news = asyncio.Event()
        self._waiters[news] = complaint_id  # before looking, so that nothing falls in between
        if complaint_id is not None:
            self._last_asked = time.monotonic()
            self._asked.set()
        if self._loop is None or self._loop.done():
            self._asked = asyncio.Event()  # it belongs to the event loop that first waits on it
            self._loop = asyncio.create_task(self._watch())
        try:
            while True:
                news.clear()
                found, done = await run_in_threadpool(look)
                left = deadline - time.monotonic()
                if done or left <= 0 or self.closing:
                    return found
                with suppress(TimeoutError):
                    await asyncio.wait_for(news.wait(), left)
        finally:
            del self._waiters[news]

    async def _watch(self) -> None:
        seen = None
        while self._waiters:
            await self._pause()
            several = sum(map(bool, self._waiters.values())) > 1
            try:
                head, ids = await run_in_threadpool(self._since, seen, several)
            except Unavailable:
                head, ids = None, None  # each waiter looks, and gets the error for itself
            for news, complaint_id in self._waiters.items():
                moved = head is None or head != seen
                its_own = ids is None or complaint_id is None or complaint_id in ids
                if (moved and its_own) or self.closing:
                    news.set()
            seen = head

    async def _pause(self) -> None:
        """Polling adds at most a twentieth to a complaint's wait, however long that is."""
        await asyncio.sleep(_QUICKEST_SECONDS)
        self._asked.clear()
        pause = min((time.monotonic() - self._last_asked) / 20, _SLOWEST_SECONDS)
        if pause > 2 * _QUICKEST_SECONDS:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), pause - _QUICKEST_SECONDS)

    def _since(self, seen: int | None, with_ids: bool) -> tuple[int | None, set[str] | None]:
        """The feed's last position, and the IDs revised after `seen` if they were looked up."""
        with self._store.read() as connection:
            head = feed.head(connection)
            if with_ids and seen is not None and head > seen:
                return head, feed.changed_ids(connection, seen, head)
            return head, None
