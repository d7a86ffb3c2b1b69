"""Routes that read incidents and act on them."""

from typing import Annotated

from fastapi import APIRouter, Query

from thali.server.service import Id, Reader, Reviewer, Shared
from thali.triage import trail
from thali.triage.incidents import actions, listing
from thali_schema.cases import Action, Trail
from thali_schema.incidents import Incident, IncidentFilter, IncidentPage

router = APIRouter(prefix="/v1", tags=["incidents"])


@router.get("/incidents")
def list_incidents(
    service: Shared, caller: Reader, wanted: Annotated[IncidentFilter, Query()]
) -> IncidentPage:
    """Outbreaks at one kitchen or school, and schools that have gone without meals."""
    with service.store.read() as connection:
        keys, earlier = listing.page_of_days(connection, caller.scope, wanted)
        found = listing.describe(connection, caller.scope, keys)
    return IncidentPage(incidents=list(found.values()), earlier=earlier)


@router.get("/incidents/{id}")
def get_incident(service: Shared, caller: Reader, incident_id: Id) -> Incident:
    """The ID of an incident that was merged into another gives that one."""
    with service.store.read() as connection:
        return listing.one(connection, incident_id, caller.scope)[1]


@router.post("/incidents/{id}/actions")
def act_on_incident(service: Shared, caller: Reviewer, incident_id: Id, action: Action) -> Incident:
    """Acknowledging and closing do the same to its complaints in the key's place."""
    with service.store.write() as connection:
        actions.act(connection, caller, incident_id, action)
        return listing.one(connection, incident_id, caller.scope)[1]


@router.get("/incidents/{id}/actions")
def list_incident_actions(service: Shared, caller: Reader, incident_id: Id) -> Trail:
    """The incident's trail, without the actions of other places' officers."""
    with service.store.read() as connection:
        key = listing.find(connection, incident_id, caller.scope)
        sent = trail.of_alerts(connection, "incident_key", key, caller.scope)
        return Trail(actions=trail.in_order(actions.trail(connection, key, caller.scope), sent))
