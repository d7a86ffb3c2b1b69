"""One complaint: its page, its photos, its neighbours, and what an officer does with it."""

from typing import Annotated, Literal

from fastapi import Form, Path, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from thali.domain.errors import BadInput, Conflict, NotFound
from thali.domain.photos import clean_jpeg
from thali.pipeline import amend
from thali.server.console import pages, session
from thali.server.console.session import Reader, Reviewer
from thali.server.service import Id, Service, Shared
from thali.store import complaints, photos, results, views
from thali.store.keys import Caller
from thali.triage import similar, workflow
from thali_schema.complaints import Label
from thali_schema.values import Text
from thali_schema.words import Severity

router = pages.new_router()
_NEIGHBOURS = 6
_PHOTO_SIDES = {"small": 240, "large": 1600}


class ActionForm(BaseModel):
    csrf: str = ""
    action: Literal["acknowledge", "close", "reopen", "note"] | Severity
    note: Text = None
    seen: int = 0
    queue: str = "/"


@router.get("/complaints/{id}")
def complaint_page(request: Request, service: Shared, caller: Reader, complaint_id: Id) -> Response:
    return _page(request, service, caller, complaint_id)


def _page(
    request: Request,
    service: Service,
    caller: Caller,
    complaint_id: str,
    refusal: str | None = None,
    draft: str | None = None,
) -> Response:
    with service.store.read() as connection:
        row = complaints.find(connection, complaint_id, caller.scope)
        complaint = views.whole_complaints(connection, [row])[0]
        history, trail = results.history(connection, row.key), workflow.trail(connection, row)
    waiting = complaint.result is None or complaint.result.status == "provisional"
    return pages.render(
        request,
        "complaint.html",
        409 if refusal else 200,
        here=pages.complaint_path(complaint_id),
        complaint=complaint,
        progress=row.progress,
        waiting=waiting or not complaint.result_is_current,
        history=history,
        trail=trail,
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
    """One form has all the buttons, so that a note that was typed is kept whichever is pressed."""
    session.check_form(request, form.csrf)
    if isinstance(form.action, Severity):
        amend.label(service.store, caller, complaint_id, Label(severity=form.action))
    try:
        with service.store.write() as connection:
            row = complaints.find(connection, complaint_id, caller.scope, locked=True)
            workflow.act(connection, row, caller.name, form.action, form.note, form.seen)
    except Conflict as error:
        return _page(request, service, caller, complaint_id, error.cause, form.note)
    if form.action == "close":
        return pages.see(session.local_path(form.queue))
    return pages.see(pages.complaint_path(complaint_id))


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
            original = views.photo_file(service.store, connection, key, n)
        try:
            return Response(clean_jpeg(original, _PHOTO_SIDES[size]), 200, headers, "image/jpeg")
        except BadInput as error:
            raise NotFound(error.cause) from error

    async with request.app.state.decoders:
        return await run_in_threadpool(answer)
