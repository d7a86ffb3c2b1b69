"""The list of incidents, and each one's page."""

from typing import Annotated

from fastapi import Form, Query, Request, Response
from pydantic import Field

from thali.domain.errors import BadInput
from thali.domain.places.area import Area
from thali.server.console import acting, pages, pickers, session
from thali.server.console.acting import ActionForm
from thali.server.console.session import Reader, Reviewer
from thali.server.service import Id, Service, Shared
from thali.store import directory
from thali.store.keys import Caller
from thali.triage import views
from thali.triage.incidents import actions, listing
from thali.triage.trail import of_alerts
from thali_schema.incidents import IncidentFilter

router = pages.new_router()
_PAGE_SIZE, _PREVIEW_SIZE, _COMPLAINTS_SHOWN = 12, 3, 200
_SCHOOLS_REFRESHED = 200  # a longer list comes with the page, but not again every 10 seconds


class Wanted(IncidentFilter):
    skip: int = Field(0, ge=0, lt=2**31)


@router.get("/incidents")
def incidents_page(
    request: Request, service: Shared, caller: Reader, wanted: Annotated[Wanted, Query()]
) -> Response:
    scope = caller.scope
    with service.store.read() as connection:
        keys = listing.most_urgent(connection, scope, wanted, _PAGE_SIZE + 1, wanted.skip)
        found = listing.describe(connection, scope, keys[:_PAGE_SIZE], whole=False)
        members = {
            key: listing.gravest_members(connection, key, incident.kind, scope, _PREVIEW_SIZE)
            for key, incident in found.items()
        }
        cards = views.in_brief(connection, [key for own in members.values() for key in own], scope)
        own = directory.resolved(connection, wanted, scope)
        area = Area(own.state, own.district, own.block)
        options = pickers.options_for_filters(request, connection, area, scope)
    onward = wanted.model_copy(update={"skip": wanted.skip + _PAGE_SIZE})
    return pages.render(
        request,
        "incidents.html",
        wanted=wanted,
        area=area,
        options=options,
        incidents=[(found[key], [cards[k] for k in members[key] if k in cards]) for key in found],
        more=len(keys) > _PAGE_SIZE and onward.model_dump(mode="json", exclude_defaults=True),
    )


@router.get("/incidents/{id}")
def incident_page(request: Request, service: Shared, caller: Reader, incident_id: Id) -> Response:
    return _page(request, service, caller, incident_id)


def _page(
    request: Request,
    service: Service,
    caller: Caller,
    incident_id: str,
    draft: ActionForm | None = None,
    refusal: BadInput | None = None,
) -> Response:
    scope = caller.scope
    with service.store.read() as connection:
        key, incident = listing.one(connection, incident_id, scope)
        keys = listing.gravest_members(connection, key, incident.kind, scope, _COMPLAINTS_SHOWN + 1)
        cards = views.in_brief(connection, keys[:_COMPLAINTS_SHOWN], scope)
        trail = actions.trail(connection, key, scope)
        sent = of_alerts(connection, "incident_key", key, scope)
    others = [school for school in incident.schools if not school.reported]
    is_left_out = len(others) > _SCHOOLS_REFRESHED and pages.is_for_script(request)
    return pages.render(
        request,
        "incident.html",
        acting.status_of(refusal),
        here=f"/incidents/{incident.id}",
        incident=incident,
        others=None if is_left_out else others,
        complaints=cards.values(),
        has_more=len(keys) > _COMPLAINTS_SHOWN,
        trail=trail,
        alerts=sent,
        refusal=refusal,
        draft=draft,
    )


@router.post("/incidents/{id}")
def handle_incident(
    request: Request,
    service: Shared,
    caller: Reviewer,
    incident_id: Id,
    form: Annotated[ActionForm, Form()],
) -> Response:
    session.check_form(request, form.csrf)
    if form.action == "look":
        return _page(request, service, caller, incident_id, form)
    try:
        with service.store.write() as connection:
            key, incident = listing.one(connection, incident_id, caller.scope)
            trail = actions.trail(connection, key, caller.scope)
            is_fresh = form.check_fresh(caller.name, incident, trail)
            actions.act(connection, caller, incident_id, form.as_action(), _COMPLAINTS_SHOWN)
    except BadInput as refusal:
        return _page(request, service, caller, incident_id, form, refusal)
    return acting.confirm(request, form, f"/incidents/{incident_id}", was_fresh=is_fresh)
