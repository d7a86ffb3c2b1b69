"""Parameters that several routes take."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Depends, Path, Query, Request
from pydantic import AfterValidator, TypeAdapter, ValidationError

from thali.domain.errors import NotFound
from thali.server import access
from thali.server.service import Service, service_of
from thali.store.keys import Caller
from thali_schema import limits
from thali_schema.values import ComplaintId
from thali_schema.words import Role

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
