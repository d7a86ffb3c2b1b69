"""The endpoint of KoboToolbox's REST service."""

import base64
import logging
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.concurrency import run_in_threadpool

from thali.channels import kobo
from thali.domain.errors import ThaliError, Unauthenticated, Unavailable
from thali.server.channels import webhooks
from thali.server.service import Shared
from thali_client.files.options import ReadOptions
from thali_schema.dates import DateOrder

log = logging.getLogger(__name__)
router = APIRouter(prefix="/v1/channels", include_in_schema=False)


@router.post("/kobo")
async def take_kobo(
    request: Request,
    service: Shared,
    mapping: Annotated[list[str], Query(alias="map", default_factory=list)],
    id_prefix: Annotated[str, Query(max_length=100)] = "",
    date_order: DateOrder | None = None,
) -> dict[str, str | None]:
    secret = webhooks.require(service.store.settings.kobo_secret)
    if not webhooks.is_same(_secret_in(request.headers.get("authorization", "")), secret):
        raise Unauthenticated("send THALI_KOBO_SECRET as the password of basic authorization")
    record = webhooks.parse(await webhooks.read_body(request))
    pairs = [(field, name) for field, _, name in (each.partition("=") for each in mapping)]
    options = ReadOptions(pairs, id_prefix=id_prefix, date_order=date_order)
    try:
        await service.check_schema_once()
        taken = await run_in_threadpool(kobo.receive, service.store, service.wake, record, options)
    except ThaliError:
        raise
    except Exception as error:  # Kobo tries again after a 503, but not after a 500
        log.exception("a Kobo submission could not be taken")
        raise Unavailable("an unexpected error; the server's log has its trace") from error
    return {"id": taken}


def _secret_in(authorization: str) -> str:
    scheme, _, given = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(given).decode().partition(":")[2]
    return given.strip() if scheme.lower() == "bearer" else ""
