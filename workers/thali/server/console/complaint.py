"""One complaint: its page, its neighbours, and what an officer does with it."""

from typing import Annotated

from fastapi import Form, Request, Response

from thali.domain.errors import BadInput
from thali.pipeline import amend
from thali.server.console import acting, pages, session
from thali.server.console.acting import ActionForm
from thali.server.console.session import Reader, Reviewer
from thali.server.service import Id, Service, Shared
from thali.store import complaints, results
from thali.store.keys import Caller
from thali.triage import case_rule, trail, views
from thali.triage.incidents import listing
from thali_schema.complaints import Labelling
from thali_schema.words import Severity

router = pages.new_router()
_NEIGHBOURS = 6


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
    with service.store.read() as connection:
        row = complaints.find(connection, complaint_id, caller.scope)
        entries = trail.read(connection, row)
    try:
        is_fresh = form.check_fresh(caller.name, case_rule.as_shown(row), entries)
        if isinstance(form.action, Severity):
            label = Labelling(severity=form.action, note=form.note, seen=form.seen)
            amend.label(service.store, caller, complaint_id, label)
        else:
            amend.act(service.store, caller, complaint_id, form.as_action())
    except BadInput as refusal:
        return _page(request, service, caller, complaint_id, form, refusal)
    return acting.confirm(request, form, pages.complaint_path(complaint_id), was_fresh=is_fresh)


@router.get("/complaints/{id}/similar")
async def similar_page(
    request: Request, service: Shared, caller: Reader, complaint_id: Id
) -> Response:
    """The complaint's page fetches this apart, so that it does not wait for the search."""
    found = await service.similar(complaint_id, caller.scope, _NEIGHBOURS)
    return pages.render(request, "similar.html", complaint_id=complaint_id, neighbours=found)
