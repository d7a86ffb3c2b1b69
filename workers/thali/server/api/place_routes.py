"""Routes that look places and schools up, for the pickers of other services' forms."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from thali.domain.errors import BadInput
from thali.domain.places.area import Area
from thali.server import access
from thali.server.service import Shared
from thali.store import lookups
from thali_schema import values
from thali_schema.lookups import FoundSchools, NamedPlaces
from thali_schema.words import Role

router = APIRouter(prefix="/v1", tags=["places"])


class PlaceQuery(values.Request):
    state: values.Place = None
    district: values.Place = None


class SchoolQuery(PlaceQuery):
    block: values.Place = None
    q: values.Place = Field(None, description="The start of a code, or a name and a village.")
    limit: int = Field(20, ge=1, le=100)


@router.get("/places")
def list_places(service: Shared, query: Annotated[PlaceQuery, Query()]) -> NamedPlaces:
    """The states; with `state`, its districts; with `district`, its blocks."""
    area = Area(query.state, query.district)
    if doubt := area.ambiguity():
        raise BadInput(f"{doubt}: give that one's state and district", "district")
    tier = "block" if area.district else "district" if area.state else "state"
    with service.store.read() as connection:
        return NamedPlaces(places=lookups.places(connection, tier, area))


@router.get("/schools")
def list_schools(
    request: Request, service: Shared, query: Annotated[SchoolQuery, Query()]
) -> FoundSchools:
    """Schools of the school list in the key's area, by what has been typed so far in any script."""
    scope = access.caller_of(request, frozenset(Role)).scope
    wanted = Area(query.state, query.district, query.block)
    with service.store.read() as connection:
        found = lookups.find_schools(connection, scope, query.q or "", wanted, query.limit)
    return FoundSchools(schools=found)
