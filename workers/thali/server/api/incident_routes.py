"""The route that lists incidents."""

from typing import Annotated

from fastapi import APIRouter, Query

from thali.server.parameters import Reader, Shared
from thali.triage import incidents
from thali_schema.incidents import IncidentFilter, IncidentPage

router = APIRouter(prefix="/v1", tags=["complaints"])


@router.get("/incidents")
def list_incidents(
    service: Shared, caller: Reader, wanted: Annotated[IncidentFilter, Query()]
) -> IncidentPage:
    """Outbreaks at one kitchen or school, and schools that have gone without meals."""
    with service.store.read() as connection:
        found, earlier = incidents.find(connection, caller.scope, wanted)
        described = incidents.describe(connection, caller.scope, found)
    return IncidentPage(incidents=described, earlier=earlier)
