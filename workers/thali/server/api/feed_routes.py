"""Routes for pollers: the feed of results, and the results of given complaints."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from thali.server.long_polling import Audience
from thali.server.service import Cursor, Limit, Reader, Shared, Wait
from thali.store import feed, results
from thali_schema.complaints import Lookup
from thali_schema.results import FeedPage, Found
from thali_schema.words import Severity

router = APIRouter(prefix="/v1", tags=["poll"])


@router.get("/results", response_model=FeedPage)
async def read_feed(
    request: Request,
    service: Shared,
    caller: Reader,
    after: Cursor = None,
    limit: Limit = 100,
    wait: Wait = 0,
    min_severity: Severity | None = None,
) -> Response:
    """Each revision once and in order; from the start without `after`.

    `min_severity` also lets through whatever needs review, and later revisions of what it
    once let through.
    """
    cursor = after or "0"

    def look(connection: Connection) -> tuple[list[str], bool]:
        nonlocal cursor
        start = feed.position_of(connection, cursor)
        found, end = feed.read(connection, start, limit, caller.scope, min_severity)
        if end != start:
            cursor = feed.cursor_at(connection, end)
        return found, bool(found)

    least = min_severity.rank if min_severity else 0
    audience = Audience(**caller.scope.folded, least=least)
    documents = await service.hold(request, look, wait, audience)
    # Results are stored as JSON, so a page is put together without parsing them.
    page = f'{{"results":[{",".join(documents)}],"cursor":"{cursor}"}}'
    return Response(page, media_type="application/json")


@router.post("/results/lookup")
def look_up_results(service: Shared, caller: Reader, wanted: Lookup) -> Found:
    """The newest results of up to 1,000 complaints.

    One that is unknown, or not yet scored as it now stands, is left out; an erased one
    gives its tombstone.
    """
    with service.store.read() as connection:
        found = results.current_by_id(connection, wanted.ids, caller.scope)
    return Found(results=[found[each] for each in dict.fromkeys(wanted.ids) if each in found])
