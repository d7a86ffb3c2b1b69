"""Complaints as readers get them: with their photos, edits, case and newest result."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection

from thali.store import complaint_lists, complaints, edits, messages, photos, results
from thali.store.complaint_rows import ComplaintRow
from thali.store.messages import MessageRow
from thali.store.photos import PhotoRow
from thali.store.scope import EVERYWHERE, Scope
from thali.triage import case_rule, excerpts
from thali_schema.complaints import Complaint, Label, PhotoInfo
from thali_schema.messages import Message, VoiceNote
from thali_schema.places import ResolvedPlace
from thali_schema.values import Scalar

_EXCERPT_CHARACTERS = 280


class Brief(Complaint):
    """With its gravest words in place of all its words, and no old values or metadata."""

    excerpt: str
    is_excerpt_heard: bool  # it is from a transcript
    message_count: int
    voice_note_count: int


def whole_complaint(
    connection: Connection, complaint_id: str, scope: Scope = EVERYWHERE
) -> Complaint:
    return whole_complaints(connection, [complaints.find(connection, complaint_id, scope)])[0]


def by_key(connection: Connection, keys: Collection[int], scope: Scope) -> dict[int, Complaint]:
    """Those that the scope holds, in the order given. The caller sees to it that they fit."""
    rows = complaints.visible(connection, keys, scope)
    return dict(zip(rows, whole_complaints(connection, rows.values()), strict=True))


def in_brief(connection: Connection, keys: Sequence[int], scope: Scope) -> dict[int, Brief]:
    """For cards: any number of them."""
    found: dict[int, Brief] = {}
    while some := complaint_lists.fitting(connection, keys):
        found |= {key: brief(each) for key, each in by_key(connection, some, scope).items()}
        keys = keys[len(some) :]
    return found


def brief(complaint: Complaint) -> Brief:
    said = excerpts.gravest(complaint, excerpts.in_order(complaint))
    left_out: dict[str, Any] = {
        "text": None,
        "messages": [],
        "audio": [],
        "metadata": {},
        "edits": [],
    }
    return Brief.model_construct(
        **vars(complaint) | left_out,
        excerpt=" · ".join(each.words for each in said)[:_EXCERPT_CHARACTERS],
        is_excerpt_heard=any(each.note for each in said),
        message_count=len(complaint.messages),
        voice_note_count=len(complaint.audio),
    )


def whole_complaints(connection: Connection, rows: Collection[ComplaintRow]) -> list[Complaint]:
    keys = [row.key for row in rows]
    photo_rows, old_values = photos.load(connection, keys), edits.load(connection, keys)
    said = messages.load(connection, [row.key for row in rows if row.further_text is not None])
    newest = results.newest(connection, keys)
    return [
        Complaint(
            id=row.id,
            sender=row.sender,
            received_at=row.received_at,
            reported_at=row.first_reported,
            text=row.text,
            messages=_written(said[row.key]),
            audio=_spoken(said[row.key]),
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


def _written(rows: Sequence[MessageRow]) -> list[Message]:
    ordered = sorted((row for row in rows if not row.digest), key=lambda row: row.at)
    return [Message(id=row.own_id, text=row.text, at=row.at) for row in ordered]


def _spoken(rows: Sequence[MessageRow]) -> list[VoiceNote]:
    return [
        VoiceNote(
            n=n,
            state=row.state,
            at=row.at,
            seconds=row.seconds,
            language=row.language,
            transcript=row.text,
            doubtful=row.is_doubtful,
            error=row.error,
        )
        for n, row in enumerate(messages.voice_notes(rows))
    ]


def _photo_fields(rows: Sequence[PhotoRow]) -> dict[str, Scalar]:
    """Each field from the first photo that has it."""
    last_first = reversed(photos.shown(rows))
    return {name: value for row in last_first for name, value in (row.fields or {}).items()}
