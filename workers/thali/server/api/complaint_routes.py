"""Routes that read and amend complaints, and act on their cases."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from thali.pipeline import amend, placing
from thali.server.api.intake_routes import await_result
from thali.server.service import Admin, Cursor, Id, Limit, Reader, Reviewer, Service, Shared, Wait
from thali.store import complaint_lists, complaints, directory, results
from thali.store.keys import Caller
from thali.triage import officer_queue, trail, views
from thali_schema.cases import Action, Trail
from thali_schema.complaints import Complaint, ComplaintFilter, ComplaintPage, Edit, Labelling
from thali_schema.places import Candidates, PlaceChoice
from thali_schema.results import Result, Revisions
from thali_schema.similar import Neighbours

router = APIRouter(prefix="/v1", tags=["complaints"])


class ListQuery(ComplaintFilter):
    after: Cursor = None
    limit: Limit = 100


@router.get("/complaints", response_model=ComplaintPage)
async def list_complaints(
    service: Shared, caller: Reader, query: Annotated[ListQuery, Query()]
) -> Response:
    """Complaints that meet every given condition, newest first. Large ones make a page shorter."""
    async with service.listings:
        page = await run_in_threadpool(
            lambda: _page(service, caller, query).model_dump_json().encode()
        )
    return Response(page, media_type="application/json")


def _page(service: Service, caller: Caller, query: ListQuery) -> ComplaintPage:
    before = int(query.after) if query.after else None
    with service.store.read() as connection:
        query = directory.resolved(connection, query, caller.scope)
        where = officer_queue.conditions(caller.scope, query)
        keys = complaint_lists.page(connection, query, where, before, query.limit + 1)
        shown = complaint_lists.fitting(connection, keys[: query.limit])
        found = views.by_key(connection, shown, caller.scope)
    cursor = str(shown[-1]) if len(keys) > len(shown) else None
    return ComplaintPage(complaints=list(found.values()), cursor=cursor)


def _read(service: Service, caller: Caller, complaint_id: str) -> Complaint:
    with service.store.read() as connection:
        return views.whole_complaint(connection, complaint_id, caller.scope)


@router.get("/complaints/{id}")
async def get_complaint(
    request: Request, service: Shared, caller: Reader, complaint_id: Id, wait: Wait = 0
) -> Complaint:
    """A complaint with its newest result. `wait` holds the reply until that is complete."""
    if wait:
        await await_result(request, caller, complaint_id, wait)
    return await run_in_threadpool(_read, service, caller, complaint_id)


@router.patch("/complaints/{id}")
def edit_complaint(service: Shared, caller: Reviewer, complaint_id: Id, edit: Edit) -> Complaint:
    """Change a complaint on purpose. The old value is kept, and its redelivery is a repeat."""
    return amend.edit(service.store, service.wake, caller, complaint_id, edit)


@router.delete("/complaints/{id}", status_code=204)
def erase_complaint(service: Shared, caller: Admin, complaint_id: Id) -> None:
    """Erase all of a complaint's content. Its ID then answers 410, and the feed says so."""
    amend.erase(service.store, caller, complaint_id)


@router.get("/complaints/{id}/results")
def list_revisions(service: Shared, caller: Reader, complaint_id: Id) -> Revisions:
    """Every revision of a complaint's score."""
    with service.store.read() as connection:
        row = complaints.find(connection, complaint_id, caller.scope)
        return Revisions(results=results.history(connection, row.key))


@router.get("/complaints/{id}/similar")
async def list_similar(
    service: Shared,
    caller: Reader,
    complaint_id: Id,
    limit: Annotated[int, Query(ge=1, le=100)] = 10,
) -> Neighbours:
    """The nearest complaints that the key may see, with repeated texts and photos marked."""
    return Neighbours(similar=await service.similar(complaint_id, caller.scope, limit))


@router.put("/complaints/{id}/label")
def label_complaint(
    service: Shared, caller: Reviewer, complaint_id: Id, label: Labelling
) -> Result:
    """Give a person's verdict. Pollers get it as a new revision, and no rescoring changes it."""
    return amend.label(service.store, caller, complaint_id, label)


@router.get("/complaints/{id}/place")
def list_candidates(service: Shared, caller: Reader, complaint_id: Id) -> Candidates:
    """The schools and districts that a complaint may be from, where that is in doubt."""
    with service.store.read() as connection:
        row = complaints.find(connection, complaint_id, caller.scope)
        return Candidates(candidates=placing.candidates(connection, row))


@router.put("/complaints/{id}/place")
def place_complaint(
    service: Shared, caller: Reviewer, complaint_id: Id, choice: PlaceChoice
) -> Complaint:
    """Say where a complaint belongs. It is new to that place's officers and pollers."""
    return placing.choose(service.store, caller, complaint_id, choice)


@router.post("/complaints/{id}/actions")
def act_on_complaint(
    service: Shared, caller: Reviewer, complaint_id: Id, action: Action
) -> Complaint:
    """Acknowledge, close, reopen or add a note. A critical case closes only with a note."""
    return amend.act(service.store, caller, complaint_id, action)


@router.get("/complaints/{id}/actions")
def list_actions(service: Shared, caller: Reader, complaint_id: Id) -> Trail:
    """The case's trail: actions, labels, edits, notes and alerts."""
    with service.store.read() as connection:
        row = complaints.find(connection, complaint_id, caller.scope)
        sent = trail.of_alerts(connection, "complaint_key", row.key, caller.scope)
        return Trail(actions=trail.in_order(trail.read(connection, row), sent))
