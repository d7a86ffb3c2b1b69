"""The page of incidents."""

from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import Field

from thali.server.console import pages
from thali.server.console.queue import cards
from thali.server.console.session import Reader
from thali.server.service import Shared
from thali.triage import incidents
from thali_schema.incidents import IncidentFilter

router = pages.new_router()
_PAGE_SIZE, _COMPLAINTS_SHOWN = 12, 4


class Wanted(IncidentFilter):
    skip: int = Field(0, ge=0)


@router.get("/incidents")
def incidents_page(
    request: Request, service: Shared, caller: Reader, wanted: Annotated[Wanted, Query()]
) -> Response:
    end = wanted.skip + _PAGE_SIZE
    with service.store.read() as connection:
        found, earlier = incidents.find(connection, caller.scope, wanted)
        shown = found[wanted.skip : end]
        described = incidents.describe(connection, caller.scope, shown)
        keys = [key for cluster in shown for key in cluster.keys[:_COMPLAINTS_SHOWN]]
        by_id = {card.complaint.id: card for card in cards(connection, keys).values()}
    more = None
    if len(found) > end or earlier:
        onward = {"skip": end} if len(found) > end else {"skip": 0, "until": earlier}
        more = wanted.model_copy(update=onward).model_dump(mode="json", exclude_defaults=True)
    return pages.render(request, "incidents.html", incidents=described, cards=by_id, more=more)
