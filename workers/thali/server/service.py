"""What the routes of one API process share: the service, and their common parameters."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Path, Query, Request
from pydantic import AfterValidator, TypeAdapter, ValidationError
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool

from thali.domain.errors import NotFound
from thali.pipeline.intake import Wake
from thali.server import access, uploads
from thali.server.access import Keyring
from thali.server.group_commit import GroupCommit
from thali.server.long_polling import Found, Interest, LongPolls
from thali.store.keys import Caller
from thali.store.scope import Scope
from thali.store.store import Store
from thali.triage import similar
from thali_schema import limits
from thali_schema.similar import Neighbour
from thali_schema.values import ComplaintId
from thali_schema.words import Role


class Service:
    def __init__(
        self, store: Store, wake: Wake, models_ready: Callable[[], bool] = lambda: True
    ) -> None:
        self.store = store
        self.wake = wake
        self.models_ready = models_ready
        self.keyring = Keyring(store)
        self.intake = GroupCommit(store, wake)
        self.long_polls = LongPolls(store)
        # Searches for similar complaints take turns at one index, holding nothing meanwhile.
        self._searches = asyncio.Semaphore(2)
        self.listings = asyncio.Semaphore(4)  # a page takes many times its size while it is made
        self.reports = asyncio.Semaphore(2)  # each holds a connection, and can take seconds
        self._schema_checked = False

    async def check_schema_once(self) -> None:
        """Not at start-up: the API may well start before its database."""
        if not self._schema_checked:
            await run_in_threadpool(self.store.check_schema)
            self._schema_checked = True

    async def similar(self, complaint_id: str, scope: Scope, limit: int) -> list[Neighbour]:
        async with self._searches:
            return await run_in_threadpool(similar.nearest, self.store, complaint_id, scope, limit)

    async def hold(
        self,
        request: Request,
        look: Callable[[Connection], tuple[Found, bool]],
        seconds: float,
        interest: Interest,
    ) -> Found:
        """Hold a reply until `look` says that it is done, the client goes or its key is revoked."""
        has_waited = False

        def look_if_allowed() -> tuple[Found, bool]:
            nonlocal has_waited
            with self.store.read() as connection:
                found, is_done = look(connection)
                if has_waited:
                    access.look_up(connection, request.scope["thali.key_digest"])
            has_waited = True
            return found, is_done

        if not seconds:
            return (await self.long_polls.look(look_if_allowed, interest))[0]
        uploads.release(request)
        waiting = self.long_polls.until(look_if_allowed, seconds, interest)
        return await unless_gone(request, waiting)


async def unless_gone(request: Request, answer: Awaitable[Found]) -> Found:
    """Gives up on the answer, with a 408, as soon as the client goes."""
    waiting, leaving = asyncio.ensure_future(answer), asyncio.create_task(_until_gone(request))
    try:
        await asyncio.wait((waiting, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not waiting.done():
            raise HTTPException(408, "the client stopped waiting")
        return waiting.result()
    finally:
        waiting.cancel()
        leaving.cancel()


async def _until_gone(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


_ANY_ID: TypeAdapter[str] = TypeAdapter(ComplaintId)


def _decode_id(segment: str) -> str:
    try:
        return _ANY_ID.validate_python(unquote(segment, errors="strict"))
    except (ValidationError, UnicodeDecodeError) as error:
        raise NotFound("no complaint can have this ID", "id") from error


def _having(roles: frozenset[Role]) -> Callable[[Request], Coroutine[Any, Any, Caller]]:
    async def caller(request: Request) -> Caller:
        return access.caller_of(request, roles)

    return caller


async def _service(request: Request) -> Service:
    return service_of(request)


Shared = Annotated[Service, Depends(_service)]
Reader = Annotated[Caller, Depends(_having(access.READERS))]
Reviewer = Annotated[Caller, Depends(_having(access.REVIEWERS))]
Admin = Annotated[Caller, Depends(_having(access.ADMINS))]
Id = Annotated[
    str,
    Path(alias="id", description="Percent-encoded, slashes too."),
    AfterValidator(_decode_id),
]
Wait = Annotated[
    float, Query(ge=0, le=limits.WAIT_SECONDS, description="Seconds to hold the reply for news.")
]
Limit = Annotated[int, Query(ge=1, le=limits.PAGE_ITEMS)]
Cursor = Annotated[
    str | None, Query(pattern=r"^[0-9]{0,18}$", description="The `cursor` of the page before.")
]
