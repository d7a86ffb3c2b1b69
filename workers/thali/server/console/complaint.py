"""One complaint: its page, its photos, its neighbours, and what an officer does with it."""

from typing import Annotated, Literal

from fastapi import Form, Path, Request, Response
from starlette.concurrency import run_in_threadpool

from thali.domain.errors import BadInput, NotFound
from thali.domain.photos import clean_jpeg
from thali.pipeline import amend
from thali.server.console import acting, pages, session
from thali.server.console.acting import ActionForm
from thali.server.console.session import Reader, Reviewer
from thali.server.service import Id, Service, Shared
from thali.store import complaints, photos, results
from thali.store.keys import Caller
from thali.triage import case_rule, similar, trail, views
from thali.triage.incidents import listing
from thali_schema.complaints import Labelling
from thali_schema.words import Severity

router = pages.new_router()
_NEIGHBOURS = 6
_PHOTO_SIDES = {"small": 240, "large": 1600}


@router.get("/complaints/{id}")
def complaint_page(request: Request, service: Shared, caller: Reader, complaint_id: Id) -> Response:
    return _page(request, service, caller, complaint_id)


def _page(
    request: Request,
    service: Service,
    caller: Caller,
    complaint_id: str,
    draft: ActionForm | None = None,
    refusal: BadInput | None = None,
) -> Response:
    with service.store.read() as connection:
        row = complaints.find(connection, complaint_id, caller.scope)
        complaint = views.whole_complaints(connection, [row])[0]
        history, entries = results.history(connection, row.key), trail.read(connection, row)
        keys = listing.of_complaint(connection, row.key)
        incidents = listing.describe(connection, caller.scope, keys, whole=False)
    waiting = complaint.result is None or complaint.result.status == "provisional"
    return pages.render(
        request,
        "complaint.html",
        acting.status_of(refusal),
        here=pages.complaint_path(complaint_id),
        complaint=complaint,
        label_counts=case_rule.label_counts(row),
        waiting=waiting or not complaint.result_is_current,
        history=history,
        trail=entries,
        incidents=incidents.values(),
        refusal=refusal,
        draft=draft,
    )


@router.post("/complaints/{id}")
def handle(
    request: Request,
    service: Shared,
    caller: Reviewer,
    complaint_id: Id,
    form: Annotated[ActionForm, Form()],
) -> Response:
    session.check_form(request, form.csrf)
    if form.action == "look":
        return _page(request, service, caller, complaint_id, form)
    try:
        if isinstance(form.action, Severity):
            label = Labelling(severity=form.action, note=form.note, seen=form.seen)
            amend.label(service.store, caller, complaint_id, label)
        else:
            amend.act(service.store, caller, complaint_id, form.as_action())
    except BadInput as refusal:
        return _page(request, service, caller, complaint_id, form, refusal)
    return acting.confirm(request, form, pages.complaint_path(complaint_id))


@router.get("/complaints/{id}/similar")
def similar_page(request: Request, service: Shared, caller: Reader, complaint_id: Id) -> Response:
    """The complaint's page fetches this apart, so that it does not wait for the search."""
    found = similar.nearest(service.store, complaint_id, caller.scope, _NEIGHBOURS)
    return pages.render(request, "similar.html", complaint_id=complaint_id, neighbours=found)


@router.get("/complaints/{id}/photos/{n}")
async def photo(
    request: Request,
    service: Shared,
    caller: Reader,
    complaint_id: Id,
    n: Annotated[int, Path(ge=0)],
    size: Literal["small", "large"] = "large",
) -> Response:
    """The browser may keep it, but must ask each time whether it may still be shown."""

    def answer() -> Response:
        with service.store.read() as connection:
            key = complaints.find(connection, complaint_id, caller.scope).key
            headers = {"Cache-Control": "private, no-cache"}
            if n < len(shown := photos.shown(photos.load(connection, [key])[key])):
                headers["ETag"] = f'"{shown[n].digest}"'
                if request.headers.get("if-none-match") == headers["ETag"]:
                    return Response(status_code=304, headers=headers)
            original = service.store.photos.numbered(connection, key, n)
        try:
            return Response(clean_jpeg(original, _PHOTO_SIDES[size]), 200, headers, "image/jpeg")
        except BadInput as error:
            raise NotFound(error.cause) from error

    async with request.app.state.decoders:
        return await run_in_threadpool(answer)
