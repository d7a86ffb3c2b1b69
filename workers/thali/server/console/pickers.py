"""What the pickers of places and schools offer. They only suggest: any typed text is accepted."""

from typing import Annotated, Literal

from fastapi import Query, Request, Response
from pydantic import BaseModel
from sqlalchemy import Connection

from thali.domain.places.area import TIERS, Area
from thali.server.console import pages
from thali.server.console.session import Anyone
from thali.server.service import Shared
from thali.store import lookups
from thali_schema.lookups import FoundSchools, NamedPlace, NamedPlaces
from thali_schema.places import Candidate
from thali_schema.values import Place

router = pages.new_router()
_SCHOOLS_SHOWN = 8


class Typed(BaseModel):
    state: Place = None
    district: Place = None
    block: Place = None
    village: Place = None
    q: Place = None


def options(connection: Connection, area: Area) -> dict[str, list[NamedPlace]]:
    """For a page without scripts. All of India's districts would be too much to send with it."""
    tiers = TIERS if area.state or area.district else TIERS[:1]
    return {tier: lookups.places(connection, tier, area) for tier in tiers}


def options_for_filters(
    request: Request, connection: Connection, area: Area, scope: Area
) -> dict[str, list[NamedPlace]]:
    """A refresh leaves the filters alone, and so needs none."""
    return (
        {}
        if pages.is_for_script(request)
        else options(connection, area if any(area.names) else scope)
    )


def schools(connection: Connection, scope: Area, typed: Typed) -> list[Candidate]:
    """Where nothing is found it looks further afield, so that a slip above hides no school."""
    names, words = (typed.state, typed.district, typed.block), typed.q or ""
    areas = dict.fromkeys(Area(*names[:depth]) for depth in (3, 2, 1, 0))
    for area in areas:
        for text in dict.fromkeys((f"{words} {typed.village or ''}".strip(), words)):
            if found := lookups.find_schools(connection, scope, text, area, _SCHOOLS_SHOWN):
                return found
    return []


def _json(found: BaseModel) -> Response:
    return Response(found.model_dump_json(exclude_none=True), media_type="application/json")


@router.get("/pickers/school")
def pick_school(service: Shared, caller: Anyone, typed: Annotated[Typed, Query()]) -> Response:
    with service.store.read() as connection:
        return _json(FoundSchools(schools=schools(connection, caller.scope, typed)))


@router.get("/pickers/{tier}")
def pick_place(
    service: Shared,
    _caller: Anyone,
    tier: Literal["state", "district", "block"],
    typed: Annotated[Typed, Query()],
) -> Response:
    with service.store.read() as connection:
        found = lookups.places(connection, tier, Area(typed.state, typed.district))
    return _json(NamedPlaces(places=found))
