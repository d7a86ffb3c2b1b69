"""The queue. Every shelf has its own section, so that none can push another out of view."""

from collections import defaultdict
from dataclasses import dataclass

from fastapi import Request, Response
from sqlalchemy import Connection

from thali.domain.places.area import Area
from thali.server import access
from thali.server.console import pages, pickers
from thali.server.console.filters import QueueFilters, Wanted
from thali.server.console.session import Anyone
from thali.server.service import Shared
from thali.store import counts
from thali.triage import officer_queue, views
from thali.triage.case_rule import Band
from thali.triage.incidents import listing
from thali.triage.officer_queue import Reading, Selection, Shelf
from thali_schema.incidents import IncidentFilter
from thali_schema.words import Progress

router = pages.new_router()
_COUNTED = 99  # more are "99+": counting a million takes too long
_PREVIEW_SIZE, _PAGE_SIZE, _INCIDENTS_SHOWN = 6, 40, 5
# A poisoning can be in any of these, so they are shown whole, as far as a phone can take.
_UNFOLDED = {Shelf(Band.CRITICAL, Progress.NEW): 250, Shelf(Band.URGENT, Progress.NEW): 99}


@dataclass(frozen=True, slots=True)
class Count:
    n: int = 0
    is_more: bool = False

    def __add__(self, other: "Count") -> "Count":
        return Count(self.n + other.n, self.is_more or other.is_more)

    def __str__(self) -> str:
        return f"{self.n}{'+' * self.is_more}"


def _up_to(most: int, found: int) -> Count:
    return Count(min(found, most), found > most)


@dataclass(frozen=True, slots=True)
class Section:
    shelf: Shelf
    count: Count
    shown: list[int]
    has_more: bool
    newest_first: bool = False


@router.get("/")
def queue_page(request: Request, service: Shared, caller: Anyone, wanted: Wanted) -> Response:
    if caller.role not in access.READERS:
        return pages.see("/new")
    scope = caller.scope
    with service.store.read() as connection:
        selection = wanted.selection(connection, scope)
        area = Area(selection.wanted.state, selection.wanted.district, selection.wanted.block)
        shelves = filter(selection.may_match, selection.shelves)
        named = officer_queue.named(connection, selection)
        sections = [_section(connection, selection, each, wanted) for each in shelves]
        shown = [*named, *(key for section in sections for key in section.shown)]
        cards = views.in_brief(connection, shown, scope)
        overdue, urgent = 0, []
        if not wanted.q:
            overdue = officer_queue.count_overdue(connection, selection, _COUNTED + 1)
            place = IncidentFilter(state=area.state, district=area.district, block=area.block)
            urgent = listing.most_urgent(
                connection, scope, place, _INCIDENTS_SHOWN + 1, only_open=True
            )
        incidents = listing.describe(connection, scope, urgent[:_INCIDENTS_SHOWN], whole=False)
        unplaced = counts.unplaced(connection, scope)
        options = pickers.options_for_filters(request, connection, area, scope)
    by_band: defaultdict[Band, Count] = defaultdict(Count)
    for section in sections:
        by_band[section.shelf.band] += section.count
    return pages.render(
        request,
        "queue.html",
        wanted=wanted,
        named=[key for key in named if key in cards],
        sections=sections,
        counts=by_band,
        area=area,
        unplaced=unplaced,
        options=options,
        overdue=_up_to(_COUNTED, overdue),
        cards=cards,
        preview_size=_PREVIEW_SIZE,
        incidents=incidents.values(),
        has_more_incidents=len(urgent) > _INCIDENTS_SHOWN,
    )


def _section(
    connection: Connection, selection: Selection, shelf: Shelf, wanted: QueueFilters
) -> Section:
    def read(limit: int, after: int | None = None, *, newest_first: bool = False) -> list[int]:
        return officer_queue.read(connection, selection, Reading(shelf, limit, after, newest_first))

    # A search reads no further than it shows, as each match may be far from the last.
    whole = 0 if wanted.q else _UNFOLDED.get(shelf, 0)
    is_paged = wanted.band is not None or (wanted.q and shelf in _UNFOLDED)
    size = whole or (_PAGE_SIZE if is_paged else _PREVIEW_SIZE)
    counted = size if wanted.q else max(size, _COUNTED)
    keys = read(counted + 1)
    count = _up_to(counted, len(keys))
    if not wanted.shows(shelf):
        return Section(shelf, count, [], has_more=False)
    # Where even that is too many, today's must not be the ones that are left for the next page.
    newest_first = 0 < whole < len(keys)
    if newest_first or wanted.after:
        keys = read(size + 1, wanted.after, newest_first=newest_first)
    return Section(shelf, count, keys[:size], len(keys) > size, newest_first)
