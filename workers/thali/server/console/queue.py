"""The queue. Every band shows its oldest complaints, so that none can push another out of view."""

from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import Request, Response
from sqlalchemy import Connection

from thali.server import access
from thali.server.console import pages
from thali.server.console.filters import QueueFilters, Wanted
from thali.server.console.session import Anyone
from thali.server.service import Shared
from thali.store import complaints, views
from thali.store.scope import Scope
from thali.triage import incidents, officer_queue
from thali.triage.level import Band
from thali.triage.officer_queue import keys_in
from thali_schema.complaints import Complaint
from thali_schema.incidents import Incident, IncidentFilter

router = pages.new_router()
_COUNTED = 100  # more are "99+": counting a million takes too long
_PREVIEW_SIZE, _PAGE_SIZE = 6, 40
_INCIDENTS_SHOWN, _INCIDENTS_LOOKED_AT = 3, 12


@dataclass(frozen=True, slots=True)
class Card:
    complaint: Complaint
    progress: str


@dataclass(frozen=True, slots=True)
class Section:
    band: Band
    count: str
    shown: list[int]
    has_more: bool


def cards(connection: Connection, keys: Sequence[int]) -> dict[int, Card]:
    rows = complaints.visible(connection, keys).values()
    whole = views.whole_complaints(connection, rows)
    return {row.key: Card(each, row.progress) for row, each in zip(rows, whole, strict=True)}


@router.get("/")
def queue_page(request: Request, service: Shared, caller: Anyone, wanted: Wanted) -> Response:
    if caller.role not in access.READERS:
        return pages.see("/new")
    selection = wanted.selection(caller.scope)
    with service.store.read() as connection:
        matches = officer_queue.search(connection, selection) if wanted.q else None
        sections = []
        for band in selection.bands:
            keys = keys_in(connection, selection, band, _COUNTED, among=matches)
            count = str(len(keys)) if len(keys) < _COUNTED else f"{_COUNTED - 1}+"
            size = _PREVIEW_SIZE if wanted.band is None else _PAGE_SIZE * (wanted.band == band)
            if size and wanted.after:
                keys = keys_in(connection, selection, band, size + 1, wanted.after, matches)
            sections.append(Section(band, count, keys[:size], len(keys) > size))
        shown = cards(connection, [key for section in sections for key in section.shown])
        alerts = [] if wanted.q else _open_incidents(connection, caller.scope, wanted)
    cut_short = matches is not None and len(matches) >= officer_queue.MOST_MATCHES
    return pages.render(
        request,
        "queue.html",
        wanted=wanted,
        sections=sections,
        cards=shown,
        alerts=alerts,
        most_matches=officer_queue.MOST_MATCHES if cut_short else None,
    )


def _open_incidents(connection: Connection, scope: Scope, wanted: QueueFilters) -> list[Incident]:
    place = IncidentFilter(state=wanted.state, district=wanted.district)
    found, _ = incidents.find(connection, scope, place)
    described = incidents.describe(connection, scope, found[:_INCIDENTS_LOOKED_AT])
    return [incident for incident in described if incident.open_complaints][:_INCIDENTS_SHOWN]
