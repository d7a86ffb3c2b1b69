"""The filtered queue as a CSV file, of any length."""

import csv
import io
from collections.abc import Iterator

from fastapi import Response
from fastapi.responses import StreamingResponse

from thali.domain.days import INDIA
from thali.server.console import pages
from thali.server.console.filters import Wanted
from thali.server.console.queue import Card, cards
from thali.server.console.session import Reader
from thali.server.service import Shared
from thali.store.store import Store
from thali.triage import officer_queue
from thali.triage.level import Band, level_of
from thali.triage.officer_queue import Selection
from thali_client.spreadsheets import BYTE_ORDER_MARK, inert

router = pages.new_router()
_CHUNK = 500
_FIELDS = (
    *("state", "district", "school_id", "kitchen_id"),
    *("meal_date", "children_ill", "days_without_meal"),
)
_COLUMNS = (
    *("id", "received_at", "level", "label", "model_level", "urgent", "needs_review", "progress"),
    *("text", *_FIELDS, "photo_count", "reasons"),
)


@router.get("/export.csv")
def export(service: Shared, caller: Reader, wanted: Wanted) -> Response:
    selection = wanted.selection(caller.scope)
    bands = [band for band in selection.bands if wanted.band in (None, band)]
    headers = {"Content-Disposition": 'attachment; filename="complaints.csv"'}
    chunks = _chunks(service.store, selection, bands)
    return StreamingResponse(chunks, headers=headers, media_type="text/csv")


def _chunks(store: Store, selection: Selection, bands: list[Band]) -> Iterator[str]:
    yield BYTE_ORDER_MARK + ",".join(_COLUMNS) + "\r\n"
    for band in bands:
        after = None
        while True:
            # No connection is held while a slow phone downloads.
            with store.read() as connection:
                keys = officer_queue.keys_in(connection, selection, band, _CHUNK, after)
                found = cards(connection, keys)
            if not keys:
                break
            after = keys[-1]
            chunk = io.StringIO()
            csv.writer(chunk).writerows(map(inert, _cells(card)) for card in found.values())
            yield chunk.getvalue()


def _cells(card: Card) -> tuple[object, ...]:
    complaint, result = card.complaint, card.complaint.result
    label, scored = complaint.label and complaint.label.severity, result and result.severity
    return (
        complaint.id,
        complaint.received_at.astimezone(INDIA).isoformat(timespec="seconds"),
        level_of(complaint),
        label,
        scored,
        complaint.urgent,
        bool(result and result.needs_review and not label),
        card.progress,
        complaint.text,
        *(complaint.metadata.get(name) for name in _FIELDS),
        len(complaint.photos),
        "; ".join(result.reasons) if result else None,
    )
