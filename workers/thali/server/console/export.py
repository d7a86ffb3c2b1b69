"""The filtered queue as a CSV file, of any length. In Hindi it has the pages' words."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection

from thali.domain.days import INDIA
from thali.domain.places.rule import Stated
from thali.server.console import names, pages
from thali.server.console.filters import Wanted
from thali.server.console.language import Language
from thali.server.console.session import Reader
from thali.server.service import Shared
from thali.store import complaint_lists, complaints
from thali.store.complaint_rows import ComplaintRow
from thali.store.results import StoredResult
from thali.store.scope import Scope
from thali.store.store import Store
from thali.triage import excerpts, officer_queue, views
from thali.triage.officer_queue import Reading, Selection, Shelf
from thali_client.spreadsheets import BYTE_ORDER_MARK, inert, violations_cell
from thali_schema.complaints import Complaint
from thali_schema.fields import known_fields
from thali_schema.results import Violation
from thali_schema.words import CATEGORIES

router = pages.new_router()
_CHUNK = 500
_CELL_UNITS = 32_000  # of UTF-16. Excel breaks a row whose cell has more than 32,767
_PLACE = ("state", "district", "school_id", "kitchen_id")
_FIELDS = ("meal_date", "children_ill", "days_without_meal")
COLUMNS = (
    *("id", "received_at", "level", "label", "model_level", "urgent", "needs_review", "progress"),
    *("text", *_PLACE, *_FIELDS, "photo_count", "reasons"),
    *("reopened", "owner", "due_at", "closed_at", "outcome"),
    *("block", "school_name", "unplaced", "place_as_sent", "violations"),
    *("reported_at", "acknowledged_at", "overdue", "categories"),
)
_Entry = tuple[ComplaintRow, Complaint]


@router.get("/export.csv")
def export(request: Request, service: Shared, caller: Reader, wanted: Wanted) -> Response:
    t = pages.language_of(request)
    with service.store.read() as connection:
        selection = wanted.selection(connection, caller.scope)
    batches = _batches(service.store, selection, filter(wanted.shows, selection.shelves))
    headers = {"Content-Disposition": 'attachment; filename="complaints.csv"'}
    return StreamingResponse(_lines(batches, t), headers=headers, media_type="text/csv")


def _entries(connection: Connection, keys: Collection[int], scope: Scope) -> list[_Entry]:
    rows = complaints.visible(connection, keys, scope).values()
    return list(zip(rows, views.whole_complaints(connection, rows), strict=True))


def _batches(
    store: Store, selection: Selection, shelves: Iterable[Shelf]
) -> Iterator[list[_Entry]]:
    """No connection is held while a slow phone downloads."""
    with store.read() as connection:
        named = officer_queue.named(connection, selection)
        found = _entries(connection, named, selection.scope)
    yield found
    for shelf in shelves:
        after = None
        while True:
            with store.read() as connection:
                read = officer_queue.read(connection, selection, Reading(shelf, _CHUNK, after))
                keys = complaint_lists.fitting(connection, read)
                found = _entries(connection, keys, selection.scope)
            if not keys:
                break
            after = keys[-1]
            yield [(row, complaint) for row, complaint in found if row.key not in named]


def _lines(batches: Iterable[Sequence[_Entry]], t: Language) -> Iterator[str]:
    yield BYTE_ORDER_MARK + _csv([[_worded(name, t) for name in COLUMNS]])
    for batch in batches:
        yield _csv(_cells(row, complaint, t) for row, complaint in batch)


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(inert, cells) for cells in rows)
    return text.getvalue()


def _worded(name: object, t: Language) -> object:
    """In English the file has the API's names, on which programs may rely."""
    return name if t.code == "en" or name is None else t(names.NAMES[str(name)])


def _time(moment: datetime | None) -> str | None:
    return moment.astimezone(INDIA).isoformat(timespec="seconds") if moment else None


def _cells(row: ComplaintRow, complaint: Complaint, t: Language) -> tuple[object, ...]:
    case, result = complaint.case, complaint.result
    label, scored = complaint.label and complaint.label.severity, result and result.severity
    needs_review = bool(result and result.needs_review and (case.reopened or not label))
    coded = (case.level, label, scored, complaint.urgent, needs_review, case.progress)
    return (
        complaint.id,
        _time(complaint.received_at),
        *(_worded(name, t) for name in coded),
        _words(complaint, t),
        *(getattr(complaint.place, name) for name in _PLACE),
        *map(known_fields(complaint.metadata).get, _FIELDS),
        len(complaint.photos),
        "; ".join(t.reasons(result)) if isinstance(result, StoredResult) else None,
        _worded(case.reopened, t),
        case.owner,
        _time(case.due_at),
        _time(case.closed_at),
        _worded(case.outcome, t),
        complaint.place.block,
        complaint.place.school_name,
        _worded(complaint.unplaced, t),
        _as_sent(Stated.of(complaint.metadata)),
        _violations(result.violations if result else [], t),
        _time(row.first_reported),
        _time(row.acknowledged_at),
        _worded(bool(case.due_at and case.due_at < row.now), t),
        "; ".join(str(_worded(each, t)) for each in CATEGORIES if each in row.categories.split()),
    )


def _words(complaint: Complaint, t: Language) -> str | None:
    """Its text, messages and voice notes, in order of time."""
    if not (complaint.messages or complaint.audio):
        return complaint.text
    heard, unheard = t("Machine transcript"), t("Voice note with no transcript")
    words = " | ".join(
        f"[{heard if said.words else unheard}] {said.words}".rstrip() if said.note else said.words
        for said in excerpts.in_order(complaint)
    )
    fitting = words.encode("utf-16-le")[: 2 * _CELL_UNITS].decode("utf-16-le", "ignore")
    rest = t("The rest is on the complaint’s page")
    return words if fitting == words else f"{fitting}… [{rest}]"


def _as_sent(place: Stated) -> str:
    school = (place.school_name, place.school_id, place.village)
    return ", ".join(filter(None, (*school, place.block, place.district, place.state)))


def _violations(violations: Iterable[Violation], t: Language) -> str:
    if t.code == "en":
        return violations_cell(violations)
    return violations_cell(violations, t.category, t.quote)
