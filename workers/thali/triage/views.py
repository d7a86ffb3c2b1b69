"""Complaints as readers get them: with their photos, edits, case and newest result."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from thali.store import complaint_lists, complaints, edits, photos, results
from thali.store.complaint_rows import ComplaintRow
from thali.store.photos import PhotoRow
from thali.store.scope import EVERYWHERE, Scope
from thali.triage import case_rule
from thali_schema.complaints import Complaint, Label, PhotoInfo
from thali_schema.places import ResolvedPlace
from thali_schema.values import Scalar


def whole_complaint(
    connection: Connection, complaint_id: str, scope: Scope = EVERYWHERE
) -> Complaint:
    return whole_complaints(connection, [complaints.find(connection, complaint_id, scope)])[0]


def by_key(connection: Connection, keys: Collection[int], scope: Scope) -> dict[int, Complaint]:
    """Those that the scope holds, in the order given. The caller sees to it that they fit."""
    rows = complaints.visible(connection, keys, scope)
    return dict(zip(rows, whole_complaints(connection, rows.values()), strict=True))


def in_brief(connection: Connection, keys: Sequence[int], scope: Scope) -> dict[int, Complaint]:
    """For cards: any number of them, without old values or metadata."""
    found = {}
    while some := complaint_lists.fitting(connection, keys):
        for key, complaint in by_key(connection, some, scope).items():
            complaint.metadata, complaint.edits = {}, []
            found[key] = complaint
        keys = keys[len(some) :]
    return found


def whole_complaints(connection: Connection, rows: Collection[ComplaintRow]) -> list[Complaint]:
    keys = [row.key for row in rows]
    photo_rows, old_values = photos.load(connection, keys), edits.load(connection, keys)
    newest = results.newest(connection, keys)
    return [
        Complaint(
            id=row.id,
            sender=row.sender,
            received_at=row.received_at,
            text=row.text,
            photos=[
                PhotoInfo(n=n, error=photo.error)
                for n, photo in enumerate(photos.shown(photo_rows[row.key]))
            ],
            metadata=_photo_fields(photo_rows[row.key]) | row.metadata,
            place=ResolvedPlace(**row.place or {}),
            unplaced=row.unplaced,
            urgent=row.urgent,
            label=Label(severity=row.label, note=row.label_note) if row.label else None,
            case=case_rule.as_shown(row),
            edits=old_values[row.key],
            result=newest.get(row.key),
            result_is_current=row.scored_version == row.version,
        )
        for row in rows
    ]


def _photo_fields(rows: Sequence[PhotoRow]) -> dict[str, Scalar]:
    """Each field from the first photo that has it."""
    last_first = reversed(photos.shown(rows))
    return {name: value for row in last_first for name, value in (row.fields or {}).items()}
