"""Each call of the API, described once. `Client` and `AsyncClient` offer them as methods."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime
from functools import cache
from itertools import islice
from typing import Any, TypedDict, Unpack
from urllib.parse import quote

from pydantic import TypeAdapter

from thali_client.errors import Erased, WaitTimeout
from thali_client.file_kinds import PHOTO
from thali_client.plans import Plan, Request, Stream, ask, checked
from thali_client.sending import FileSource, MessageSource, file_bytes, merged, pieces, prepare
from thali_schema import limits
from thali_schema.cases import Action, Trail, TrailEntry
from thali_schema.complaints import (
    Complaint,
    ComplaintFilter,
    ComplaintPage,
    Edit,
    Labelling,
    Lookup,
    Receipt,
    Update,
)
from thali_schema.incidents import Incident, IncidentFilter, IncidentPage
from thali_schema.lookups import FoundSchools, NamedPlace, NamedPlaces
from thali_schema.places import Candidate, Candidates, PlaceChoice
from thali_schema.reports import Report, ReportRequest
from thali_schema.results import FeedPage, Found, Result, Revisions
from thali_schema.similar import Neighbour, Neighbours
from thali_schema.status import Status
from thali_schema.values import ComplaintId, Scalar
from thali_schema.words import Progress

_LONG_POLL_SECONDS = 25  # under the idle limit of the usual proxies


class Changes(TypedDict, total=False):
    text: str | None
    metadata: Mapping[str, Scalar | None]
    photos: Iterable[FileSource]


class ActionDetails(TypedDict, total=False):
    seen: int | None
    note: str | None
    outcome: str | None


class Filters(TypedDict, total=False):
    severity: str
    min_severity: str
    category: str
    progress: str
    overdue: bool
    needs_review: bool
    urgent: bool
    unplaced: bool
    state: str
    district: str
    block: str
    school_id: str
    kitchen_id: str
    since: datetime | str
    until: datetime | str
    month: str


def submit(
    *,
    id: str | None = None,
    text: str | None = None,
    messages: Iterable[MessageSource] = (),
    photos: Iterable[FileSource] = (),
    audio: Iterable[FileSource] = (),
    metadata: Mapping[str, Scalar | None] | None = None,
    reported_at: datetime | date | str | None = None,
    update: Update | None = None,
    wait: float = 0,
) -> Plan[Receipt]:
    """Send some or all parts of a complaint. With `wait`, the receipt may hold the result.

    `messages` are further words, which add up; `audio` is voice notes. Give `reported_at`
    for an archive, so that it pages nobody.
    With `update`, a text or field that differs from the stored one is an edit, not a conflict.
    """
    given: dict[str, object] = {"id": id, "text": text, "metadata": dict(metadata or {})}
    given |= {"messages": messages, "photos": photos, "audio": audio}
    given |= {"reported_at": reported_at, "update": update}
    bodies, receipts = pieces(prepare(given)), []
    for body in bodies:
        query = {"wait": wait} if wait and body is bodies[-1] else {}
        receipts.append((yield from ask(Receipt, Request("POST", "/v1/complaints", query, body))))
    return merged(receipts)


def get(id: str) -> Plan[Complaint]:
    """The complaint, with its newest result or None."""
    return ask(Complaint, Request("GET", _path(id)))


def wait(id: str, timeout: float = 60) -> Plan[Result]:
    """The newest result, once it is complete. Raises `WaitTimeout` after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while True:
        query = {"wait": round(min(max(0, deadline - time.monotonic()), _LONG_POLL_SECONDS), 3)}
        complaint = yield from ask(Complaint, Request("GET", _path(id), query))
        result = complaint.result
        if result and result.status == "complete" and complaint.result_is_current:
            return result
        if time.monotonic() >= deadline:
            raise WaitTimeout(f"'{id}' has no complete result after {timeout:g} seconds")


def results(ids: Iterable[str]) -> Plan[dict[str, Result]]:
    """The newest results by ID. Complaints not scored since their last change are left out."""
    found: dict[str, Result] = {}
    rest = iter([ids] if isinstance(ids, str) else ids)
    while some := list(islice(rest, limits.PAGE_ITEMS)):
        with checked():
            body = Lookup(ids=some).model_dump_json().encode()
        page = yield from ask(Found, Request("POST", "/v1/results/lookup", body=body))
        found |= {result.complaint_id: result for result in page.results}
    return found


def edit(id: str, **changes: Unpack[Changes]) -> Plan[Complaint]:
    """Change a complaint on purpose. None removes a text or a field; `photos` replaces all."""
    given: dict[str, Any] = {**changes}
    if given.get("photos"):
        given["photos"] = [file_bytes(photo, PHOTO) for photo in given["photos"]]
    with checked():
        body = Edit(**given).model_dump_json(exclude_unset=True).encode()
    return ask(Complaint, Request("PATCH", _path(id), body=body))


def erase(id: str) -> Plan[None]:
    """Delete the complaint's content for good."""
    with suppress(Erased):  # already erased, perhaps by an attempt whose reply was lost
        yield Request("DELETE", _path(id))


def label(
    id: str, severity: str, note: str | None = None, *, seen: int | None = None, blind: bool = False
) -> Plan[Result]:
    """Record a person's verdict. Returns the revision that carries it. See `act` for `seen`.

    A `blind` one was given without the model's level in view, and cannot lower its `critical`.
    """
    with checked():
        fields = {"severity": severity, "note": note, "seen": seen, "blind": blind or None}
        given = Labelling.model_validate(fields)
    body = given.model_dump_json(exclude_none=True).encode()
    return ask(Result, Request("PUT", _path(id, "/label"), body=body))


class Where(TypedDict, total=False):
    state: str | None
    district: str | None
    block: str | None
    school_id: str | None
    seen: int | None


def place(id: str, **where: Unpack[Where]) -> Plan[Complaint]:
    """Say where a complaint belongs. A listed school needs only its code."""
    with checked():
        body = PlaceChoice.model_validate(where).model_dump_json(exclude_none=True).encode()
    return ask(Complaint, Request("PUT", _path(id, "/place"), body=body))


def candidates(id: str) -> Plan[list[Candidate]]:
    """The schools and districts that a complaint may be from, where that is in doubt."""
    return (yield from ask(Candidates, Request("GET", _path(id, "/place")))).candidates


def places(*, state: str | None = None, district: str | None = None) -> Plan[list[NamedPlace]]:
    """The states; with `state`, its districts; with `district`, its blocks."""
    query = {"state": state, "district": district}
    return (yield from ask(NamedPlaces, Request("GET", "/v1/places", query))).places


def schools(
    q: str | None = None,
    *,
    state: str | None = None,
    district: str | None = None,
    block: str | None = None,
    limit: int = 20,
) -> Plan[list[Candidate]]:
    """Listed schools, by the start of a code or by a name and a village, the likeliest first."""
    query = {"q": q, "state": state, "district": district, "block": block, "limit": limit}
    return (yield from ask(FoundSchools, Request("GET", "/v1/schools", query))).schools


def act(id: str, action: str, **details: Unpack[ActionDetails]) -> Plan[Complaint]:
    """`acknowledge`, `close`, `reopen` or `note`.

    `seen` is the `case.version` that the person read. If it is stale, `Conflict` is raised.
    """
    return ask(Complaint, _action(_path(id, "/actions"), action, details))


def actions(id: str) -> Plan[list[TrailEntry]]:
    """The case's trail, oldest first."""
    return (yield from ask(Trail, Request("GET", _path(id, "/actions")))).actions


def revisions(id: str) -> Plan[list[Result]]:
    """Every result of the complaint, oldest first."""
    return (yield from ask(Revisions, Request("GET", _path(id, "/results")))).results


def photo(id: str, n: int = 0) -> Plan[bytes]:
    """One of the complaint's photos, as a JPEG with no EXIF."""
    return (yield Request("GET", _path(id, f"/photos/{n:d}"))).content


def audio(id: str, n: int = 0) -> Plan[bytes]:
    """One of the complaint's voice notes, as an MP3 with no tags."""
    return (yield Request("GET", _path(id, f"/audio/{n:d}"))).content


def complaints(**filters: Unpack[Filters]) -> Stream[Complaint]:
    """All complaints that match, newest first."""
    with checked():
        query = ComplaintFilter.model_validate(filters).model_dump(mode="json")
    while True:
        page = yield from ask(ComplaintPage, Request("GET", "/v1/complaints", query))
        for complaint in page.complaints:
            _ = yield complaint
        if page.cursor is None:
            return
        query = query | {"after": page.cursor, "limit": limits.PAGE_ITEMS}  # page 1 was small


def similar(id: str, limit: int = 10) -> Plan[list[Neighbour]]:
    """The nearest complaints, with repeated texts and photos marked."""
    found = yield from ask(Neighbours, Request("GET", _path(id, "/similar"), {"limit": limit}))
    return found.similar


def incidents(
    *,
    state: str | None = None,
    district: str | None = None,
    block: str | None = None,
    until: date | str | None = None,
    progress: str | None = None,
) -> Stream[Incident]:
    """Outbreaks, and schools that went without meals: the new, the acknowledged, the closed."""
    given: set[str] = set()
    for stage in [progress] if progress else Progress:
        with checked():
            place = {"state": state, "district": district, "block": block}
            wanted = {**place, "until": until, "progress": stage}
            query = IncidentFilter.model_validate(wanted).model_dump(mode="json")
        while True:
            page = yield from ask(IncidentPage, Request("GET", "/v1/incidents", query))
            for incident in page.incidents:
                if incident.id not in given:  # else the caller has acted on it since
                    given.add(incident.id)
                    _ = yield incident
            if page.earlier is None:
                break
            query = query | {"until": page.earlier.isoformat()}


def incident(id: str) -> Plan[Incident]:
    """One incident, as far as the key may see it."""
    return ask(Incident, Request("GET", _path(id, of="incidents")))


def act_on_incident(id: str, action: str, **details: Unpack[ActionDetails]) -> Plan[Incident]:
    """Like `act`. Acknowledging and closing do the same to the incident's complaints."""
    return ask(Incident, _action(_path(id, "/actions", of="incidents"), action, details))


def incident_actions(id: str) -> Plan[list[TrailEntry]]:
    """The incident's trail, oldest first."""
    return (yield from ask(Trail, Request("GET", _path(id, "/actions", of="incidents")))).actions


class Area(TypedDict, total=False):
    state: str | None
    district: str | None
    block: str | None


def report(month: str = "last", **area: Unpack[Area]) -> Plan[Report]:
    """The figures of a month, such as "2026-12". By default the last whole one."""
    return ask(Report, _report(month, "json", area))


def report_file(month: str = "last", format: str = "xlsx", **area: Unpack[Area]) -> Plan[bytes]:
    """The same as a file: `xlsx`, `csv`, `text` or `json`."""
    return (yield _report(month, format, area)).content


def feed(
    after: str | None = None,
    *,
    follow: bool = False,
    min_severity: str | None = None,
    limit: int = limits.PAGE_ITEMS,
) -> Stream[FeedPage]:
    """Pages of results, each revision once and in order. Save a page's cursor once it is handled.

    Ends when it has caught up. With `follow` it never ends, and outlasts the server's outages.
    """
    query = {"limit": limit, "min_severity": min_severity, "wait": _LONG_POLL_SECONDS * follow}
    while True:
        request = Request("GET", "/v1/results", query | {"after": after}, patient=follow)
        page = yield from ask(FeedPage, request)
        if page.cursor != after:
            after = page.cursor
            yield page
        elif not follow:
            return


def status() -> Plan[Status]:
    """Each pool's backlog and workers, and the active model."""
    return ask(Status, Request("GET", "/v1/status"))


def ping() -> Plan[None]:
    """Raises unless the server answers. Needs no role."""
    yield Request("GET", "/healthz")


def _action(path: str, action: str, details: ActionDetails) -> Request:
    with checked():
        body = Action.model_validate({"action": action, **details}).model_dump_json()
    return Request("POST", path, body=body.encode())


def _report(month: str, format: str, area: Area) -> Request:
    with checked():
        wanted = ReportRequest.model_validate({"month": month, "format": format, **area})
    return Request("GET", f"/v1/reports/{wanted.month}", wanted.model_dump(exclude={"month"}))


def _path(id: str, rest: str = "", of: str = "complaints") -> str:
    with checked():  # ".." and the like would name another route
        return f"/v1/{of}/{quote(_ids().validate_python(id), safe='')}{rest}"


@cache
def _ids() -> TypeAdapter[str]:
    return TypeAdapter(ComplaintId)
