"""One complaint: its page, its neighbours, and what an officer does with it."""

from typing import Annotated

from fastapi import Form, Request, Response
from sqlalchemy import Connection

from thali.domain.errors import BadInput, NotFound
from thali.domain.places.area import Area
from thali.domain.places.rule import Stated
from thali.domain.text import fold
from thali.pipeline import amend, placing
from thali.server import access
from thali.server.console import acting, conversation, details, pages, pickers, place_form, session
from thali.server.console.place_form import CaseForm, PlaceNotSaved, PlaceRefused
from thali.server.console.session import Reader, Reviewer
from thali.server.service import Id, Service, Shared
from thali.store import chats, complaints, messages, results, schools
from thali.store.complaint_rows import ComplaintRow
from thali.store.keys import Caller
from thali.triage import case_rule, trail, views
from thali.triage.incidents import listing
from thali_schema.complaints import Complaint, Labelling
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
    draft: CaseForm | None = None,
    refusal: BadInput | None = None,
) -> Response:
    with service.store.read() as connection:
        row = complaints.find(connection, complaint_id, caller.scope)
        complaint = views.whole_complaints(connection, [row])[0]
        history, entries = results.history(connection, row.key), trail.read(connection, row)
        sent = trail.of_alerts(connection, "complaint_key", row.key, caller.scope)
        said = messages.load(connection, [row.key])[row.key]
        keys = listing.of_complaint(connection, row.key)
        incidents = listing.describe(connection, caller.scope, keys, whole=False)
        where = _about_the_place(connection, row)
        may_review = caller.role in access.REVIEWERS
        contact = chats.contact(connection, row.key) if may_review else None
        if may_review and not pages.is_for_script(request):
            where |= _to_place_it(connection, caller, row, draft, refusal)
    waiting = complaint.result is None or complaint.result.status == "provisional"
    return pages.render(
        request,
        "complaint.html",
        acting.status_of(refusal),
        here=pages.complaint_path(complaint_id),
        complaint=complaint,
        conversation=conversation.of(complaint, said, entries),
        contact=contact,
        label_counts=case_rule.label_counts(row),
        waiting=waiting or not complaint.result_is_current,
        history=history,
        trail=entries,
        alerts=sent,
        incidents=incidents.values(),
        refusal=None if isinstance(refusal, PlaceRefused) else refusal,
        draft=draft,
        details=details.besides_the_place(complaint.metadata),
        **where,
    )


def _about_the_place(connection: Connection, row: ComplaintRow) -> dict[str, object]:
    code = row.resolved.school_id or ""
    school = schools.by_id(connection, [code]).get(code)
    return {
        "stated": Stated.of(row.metadata),
        # A code that disagrees with the place is kept, but its school is not taken.
        "school": school if school and school.name == row.resolved.school_name else None,
        "is_chosen": row.chosen is not None,
        "placing": None,
    }


def _to_place_it(
    connection: Connection,
    caller: Caller,
    row: ComplaintRow,
    draft: CaseForm | None,
    refusal: BadInput | None,
) -> dict[str, object]:
    prefilled = place_form.prefilled(row)
    # What she left alone follows the complaint, which a colleague may have moved meanwhile.
    is_touched = draft and (draft.is_touched or isinstance(refusal, PlaceRefused))
    typed = draft.typed if draft and is_touched else prefilled
    found = None
    if draft and draft.school_name and not draft.code:
        asked = pickers.Typed(**draft.typed, q=draft.school_name)
        found = pickers.schools(connection, caller.scope, asked)
    area = Area(typed.get("state"), typed.get("district"))
    return {
        # Most forms stay folded, so their page need not carry the lists.
        "options": pickers.options(connection, area) if row.unplaced or is_touched else {},
        "placing": {
            "candidates": placing.candidates(connection, row),
            "found": found,
            "typed": typed,
            "prefilled": prefilled,
            "is_warned": isinstance(refusal, PlaceNotSaved)
            or (refusal and draft and draft.is_warned),
            "is_touched": is_touched,
            "refusal": refusal if isinstance(refusal, PlaceRefused) else None,
            "value_of": place_form.button_value,
        },
    }


@router.post("/complaints/{id}")
def handle(
    request: Request,
    service: Shared,
    caller: Reviewer,
    complaint_id: Id,
    form: Annotated[CaseForm, Form()],
) -> Response:
    session.check_form(request, form.csrf)
    if form.action == "look":
        return _page(request, service, caller, complaint_id, form)
    with service.store.read() as connection:
        try:
            row = complaints.find(connection, complaint_id, caller.scope)
        except NotFound:
            if form.action == "place" and (
                names := place_form.just_moved_to(connection, caller, complaint_id, form)
            ):
                return _moved_away(request, form, names)
            raise
        entries = trail.read(connection, row)
    try:
        is_fresh = form.check_fresh(caller.name, case_rule.as_shown(row), entries)
        if form.action == "place":
            return _confirm_place(
                request, caller, form, place_form.place(service.store, caller, row, form)
            )
        form.check_place_untouched()
        if isinstance(form.action, Severity):
            label = Labelling(severity=form.action, note=form.note, seen=form.seen)
            amend.label(service.store, caller, complaint_id, label)
        else:
            amend.act(service.store, caller, complaint_id, form.as_action())
    except BadInput as refusal:
        return _page(request, service, caller, complaint_id, form, refusal)
    return acting.confirm(request, form, pages.complaint_path(complaint_id), was_fresh=is_fresh)


def _confirm_place(request: Request, caller: Caller, form: CaseForm, placed: Complaint) -> Response:
    tiers = (placed.place.state, placed.place.district, placed.place.block)
    names = ", ".join(filter(None, reversed(tiers)))
    if caller.scope.holds(*map(fold, tiers)):
        return pages.see_done(request, pages.complaint_path(placed.id), "place", place=names)
    return _moved_away(request, form, names)


def _moved_away(request: Request, form: CaseForm, names: str) -> Response:
    """An incident that she came from may have left with it."""
    back = session.local_path(form.back)
    return pages.see_done(
        request, "/incidents" if back.startswith("/incidents/") else back, "moved", place=names
    )


@router.get("/complaints/{id}/similar")
async def similar_page(
    request: Request, service: Shared, caller: Reader, complaint_id: Id
) -> Response:
    """The complaint's page fetches this apart, so that it does not wait for the search."""
    found = await service.similar(complaint_id, caller.scope, _NEIGHBOURS)
    return pages.render(request, "similar.html", complaint_id=complaint_id, neighbours=found)
