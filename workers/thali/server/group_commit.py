"""Complaints that arrive singly while a commit is under way share the next one."""

import asyncio
from collections import deque

from starlette.concurrency import run_in_threadpool

from thali.domain.errors import MachineFault
from thali.pipeline.intake import Arrival, Taken, Wake, accept
from thali.store.store import Store
from thali_schema import limits

_Waiting = tuple[Arrival, "asyncio.Future[Taken]"]


class GroupCommit:
    """Complaints with files have a lane of their own, so that no text waits for megabytes."""

    def __init__(self, store: Store, wake: Wake) -> None:
        self._plain = _Lane(store, wake, limits.BATCH_COMPLAINTS)
        self._with_photos = _Lane(store, wake, 4)  # small, so that the first are embedded soon

    async def accept(self, arrival: Arrival) -> Taken:
        lane = (
            self._with_photos
            if arrival.submission.photos or arrival.submission.audio
            else self._plain
        )
        return await lane.join(arrival)


class _Lane:
    def __init__(self, store: Store, wake: Wake, group_limit: int) -> None:
        self._store = store
        self._wake = wake
        self._group_limit = group_limit
        self._waiting: deque[_Waiting] = deque()
        self._committer: asyncio.Task[None] | None = None

    def join(self, arrival: Arrival) -> "asyncio.Future[Taken]":
        future: asyncio.Future[Taken] = asyncio.get_running_loop().create_future()
        self._waiting.append((arrival, future))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        while self._waiting:
            size = min(len(self._waiting), self._group_limit)
            await self._commit([self._waiting.popleft() for _ in range(size)])

    async def _commit(self, group: list[_Waiting]) -> None:
        arrivals = [arrival for arrival, _ in group]
        try:
            taken = await run_in_threadpool(accept, self._store, self._wake, arrivals)
        except Exception as error:
            if len(group) > 1 and not isinstance(error, MachineFault):
                for member in group:  # whatever went wrong must fail one request only
                    await self._commit([member])
                return
            for _, future in group:
                if not future.done():
                    future.set_exception(error)
        else:
            for (_, future), each in zip(group, taken, strict=True):
                if not future.done():
                    future.set_result(each)
