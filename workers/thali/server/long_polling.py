"""Long polls. One loop watches the feed, and wakes only the requests that its news concerns."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from itertools import product
from typing import NamedTuple, TypeAlias, TypeVar

from starlette.concurrency import run_in_threadpool

from thali.domain.errors import Unavailable
from thali.store import feed
from thali.store.feed import Change
from thali.store.store import Store

Found = TypeVar("Found")
_QUICKEST_SECONDS, _SLOWEST_SECONDS = 0.002, 0.1


class Audience(NamedTuple):
    """The pollers of a folded place, from a rank on."""

    state: str | None
    district: str | None
    block: str | None
    least: int


Interest: TypeAlias = Audience | str  # or one complaint's ID


def _concerned(change: Change) -> Iterator[Interest]:
    yield change.complaint_id
    tiers = ({None, change.state}, {None, change.district}, {None, change.block})
    yield from map(Audience._make, product(*tiers, range(change.reach + 1)))


class LongPolls:
    def __init__(self, store: Store) -> None:
        self.closing = False
        """Once this is set, every waiting request is answered at once."""
        self._store = store
        self._waiters: dict[Interest, set[asyncio.Event]] = {}
        self._loop: asyncio.Task[None] | None = None
        self._readers = asyncio.Semaphore(3)
        self._last_asked = 0.0
        self._asked = asyncio.Event()  # a wait for one complaint cuts a long pause short

    async def look(self, look: Callable[[], Found], interest: Interest) -> Found:
        """Reads of the feed take turns, so that a crowd of pollers leaves intake its threads."""
        async with nullcontext() if isinstance(interest, str) else self._readers:
            return await run_in_threadpool(look)

    async def until(
        self, look: Callable[[], tuple[Found, bool]], seconds: float, interest: Interest
    ) -> Found:
        """Call `look` after each revision of this interest until it says that it is done."""
        deadline = time.monotonic() + seconds
        news = asyncio.Event()
        # Before looking, so that nothing falls in between.
        self._waiters.setdefault(interest, set()).add(news)
        if isinstance(interest, str):
            self._last_asked = time.monotonic()
            self._asked.set()
        if self._loop is None or self._loop.done():
            self._asked = asyncio.Event()  # it belongs to the event loop that first waits on it
            self._loop = asyncio.create_task(self._watch())
        try:
            while True:
                news.clear()
                found, done = await self.look(look, interest)
                left = deadline - time.monotonic()
                if done or left <= 0 or self.closing:
                    return found
                with suppress(TimeoutError):
                    await asyncio.wait_for(news.wait(), left)
        finally:
            self._waiters[interest].remove(news)
            if not self._waiters[interest]:
                del self._waiters[interest]

    async def _watch(self) -> None:
        seen = None
        while self._waiters:
            await self._pause()
            is_alone = len(self._waiters) == 1 and len(*self._waiters.values()) == 1
            try:
                head, concerned = await run_in_threadpool(self._since, seen, is_alone)
            except Unavailable:
                head, concerned = None, None  # each waiter looks, and gets the error for itself
            everyone = concerned is None or self.closing
            for interest in self._waiters if everyone else concerned or ():
                for news in self._waiters.get(interest, ()):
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

    def _since(self, seen: int | None, is_alone: bool) -> tuple[int | None, set[Interest] | None]:
        """The feed's last position, and whom the revisions after `seen` concern. None is all."""
        with self._store.read() as connection:
            head = feed.head(connection)
            if head == seen:
                return head, set()
            if is_alone or seen is None or head < seen:  # a lone waiter may as well look itself
                return head, None
            changes = feed.changes(connection, seen, head)
        return head, {interest for change in changes for interest in _concerned(change)}
