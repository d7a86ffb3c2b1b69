"""Routes that take complaints in."""

import asyncio
import math
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool

from thali.domain.errors import BadInput, Overloaded, Unauthenticated
from thali.pipeline.intake import Arrival, Outcome, Taken, accept
from thali.server import access, bodies
from thali.server.api import openapi
from thali.server.problems import problem_for
from thali.server.service import Service, Wait, service_of
from thali.store import counts, results
from thali.store.jobs import Priority
from thali.store.keys import Caller
from thali_schema.complaints import BatchReceipt, Receipt, Submission
from thali_schema.results import Result
from thali_schema.values import storable

router = APIRouter(prefix="/v1", tags=["send"])
_HEAD_START_SECONDS = 0.004  # lets the wake-up go out before the result is first looked up


def _receipt(taken: Taken, outcome: Outcome) -> Receipt:
    return Receipt(
        id=taken.complaint_id, outcome=outcome, edited=[*taken.edited], held_back=[*taken.held_back]
    )


def _accepted(receipt: Receipt | BatchReceipt) -> Response:
    return Response(receipt.model_dump_json(), 202, media_type="application/json")


@router.post(
    "/complaints", status_code=202, response_model=Receipt, openapi_extra=openapi.COMPLAINT_BODY
)
async def send_complaint(request: Request, wait: Wait = 0) -> Response:
    """Send some or all parts of a complaint. The reply comes once they are committed.

    With `wait`, and a key that may read the complaint, it is held until the result is complete.
    """
    caller, service = access.caller_of(request, access.SENDERS), service_of(request)
    arrival = Arrival(caller.name, await bodies.read_submission(request), caller.scope)
    taken = await service.intake.accept(arrival)
    del arrival  # its photos must not stay in memory while the reply is held
    if isinstance(taken.outcome, BadInput):
        raise taken.outcome
    receipt = _receipt(taken, taken.outcome)
    if wait and caller.role in access.READERS:
        await asyncio.sleep(_HEAD_START_SECONDS)
        with suppress(Unauthenticated):  # the key was revoked meanwhile, but the complaint is in
            receipt.result = await await_result(request, caller, taken.complaint_id, wait)
    return _accepted(receipt)


async def await_result(
    request: Request, caller: Caller, complaint_id: str, seconds: float
) -> Result | None:
    """The first complete result of the present inputs, else the newest when time is up."""

    def look(connection: Connection) -> tuple[Result | None, bool]:
        visible, result = results.current(connection, complaint_id, caller.scope)
        return result, not visible or (result is not None and result.status != "provisional")

    return await service_of(request).hold(request, look, seconds, complaint_id)


@router.post(
    "/batches", status_code=202, response_model=BatchReceipt, openapi_extra=openapi.BATCH_BODY
)
async def send_batch(request: Request) -> Response:
    """Send up to 1,000 complaints. Each is judged alone and has an outcome of its own.

    While the backlog is full the answer is 429, with `Retry-After`, and none of them is taken.
    """
    caller, service = access.caller_of(request, access.SENDERS), service_of(request)
    return await run_in_threadpool(_take_batch, service, caller, await bodies.read_body(request))


def _take_batch(service: Service, caller: Caller, body: bytearray) -> Response:
    items, backfill = bodies.parse_batch(body)
    _check_backlog(service, backfill=backfill)
    arrivals = [
        Arrival(caller.name, item, caller.scope) for item in items if isinstance(item, Submission)
    ]
    taken = iter(accept(service.store, service.wake, arrivals, backfill=backfill, in_bulk=True))
    outcomes = []
    for item in items:
        if not isinstance(item, Submission):
            outcomes.append(_refusal(*item))
        elif isinstance((each := next(taken)).outcome, BadInput):
            outcomes.append(_refusal(each.complaint_id, each.outcome))
        else:
            outcomes.append(_receipt(each, each.outcome))
    return _accepted(BatchReceipt(outcomes=outcomes))


def _check_backlog(service: Service, *, backfill: bool) -> None:
    """Only work that would go ahead of a batch counts, so no import shuts live batches out."""
    most = math.ceil(service.store.settings.max_backlog)
    last = Priority.BACKFILL if backfill else Priority.LIVE
    with service.store.read() as connection:
        if counts.count_unfinished(connection, last, most) >= most:
            raise Overloaded(
                f"the backlog has reached {most:,} complaints (THALI_MAX_BACKLOG): "
                "send this batch again later"
            )


def _refusal(given_id: object, error: Exception) -> Receipt:
    problem = problem_for(error)
    shown_id = storable(str(given_id)) if isinstance(given_id, str | int) else None
    return Receipt(id=shown_id, outcome="refused", status=problem.status, problem=problem)
