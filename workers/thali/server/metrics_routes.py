"""Prometheus metrics. All come from the database, so any one API speaks for the whole service."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.concurrency import run_in_threadpool

from thali.errors import Forbidden
from thali.server import access
from thali.server.metrics import Metrics
from thali.server.parameters import Shared
from thali.store.scope import EVERYWHERE

router = APIRouter(tags=["health"])


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request, service: Shared) -> Response:
    """In Prometheus's text format. It needs a key that may read, and is not narrowed to a place."""
    await service.check_schema_once()
    caller = await service.keyring.from_header(request.headers.get("authorization", ""))
    if access.permit(caller, access.READERS).scope != EVERYWHERE:
        raise Forbidden("the metrics cover every place, so they need a key that is not narrowed")
    state = request.app.state
    if not hasattr(state, "metrics"):
        state.metrics = Metrics(service.store)
    page = await run_in_threadpool(generate_latest, state.metrics)
    return Response(page, media_type=CONTENT_TYPE_PLAIN_0_0_4)
