"""Commits arriving complaints. What is acknowledged from here is certain to get a result."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias
from uuid import uuid4

from sqlalchemy import Connection

from thali.errors import BadInput
from thali.logs import TRAFFIC
from thali.pipeline import schedule
from thali.pipeline.draft import Draft, inspect_photos
from thali.store import complaints, edits, photos
from thali.store.dialects import AnyRow
from thali.store.store import Store
from thali.urgent import is_urgent
from thali_schema.complaints import Submission
from thali_schema.words import Pool

traffic = logging.getLogger(TRAFFIC)

Wake: TypeAlias = Callable[[Iterable[Pool]], None]
Outcome: TypeAlias = Literal["created", "updated", "repeat"]


@dataclass(frozen=True, slots=True)
class Arrival:
    sender: str
    submission: Submission


@dataclass(frozen=True, slots=True)
class Taken:
    complaint_id: str
    outcome: Outcome | BadInput


def accept(
    store: Store, wake: Wake, arrivals: Sequence[Arrival], *, backfill: bool = False
) -> list[Taken]:
    """One transaction for all; each arrival is judged alone, in order."""
    ids = [arrival.submission.id or uuid4().hex for arrival in arrivals]
    inspected = [inspect_photos(a.submission.photos, a.submission.photo_errors) for a in arrivals]
    texts = {arrival.submission.text for arrival in arrivals}
    urgent = {text: text is not None and is_urgent(text) for text in texts}
    first_rows: dict[str, dict[str, object]] = {}
    for complaint_id, arrival in zip(ids, arrivals, strict=True):
        if complaint_id not in first_rows:
            text, metadata = arrival.submission.text, arrival.submission.metadata
            row = complaints.inputs(text, metadata, urgent[text])
            first_rows[complaint_id] = {"sender": arrival.sender, **row}

    with store.write() as connection:
        new_keys = complaints.insert_unknown(connection, first_rows)
        drafts: dict[str, Draft] = {}
        if known_ids := first_rows.keys() - new_keys.keys():
            rows = complaints.lock_by_id(connection, known_ids)
            drafts = load_drafts(connection, rows)
            urgent |= {row.text: row.urgent for row in rows}
        known = {draft.key for draft in drafts.values()}

        taken = []
        updated: dict[int, Draft] = {}
        for complaint_id, arrival, new_photos in zip(ids, arrivals, inspected, strict=True):
            created = complaint_id not in drafts
            if created:
                drafts[complaint_id] = Draft(new_keys[complaint_id], arrival.sender)
            draft = drafts[complaint_id]
            try:
                grew = draft.merge(arrival.sender, arrival.submission, new_photos)
            except BadInput as refusal:
                taken.append(Taken(complaint_id, refusal))
                continue
            if grew and not created:
                updated[draft.key] = draft
            taken.append(
                Taken(complaint_id, "created" if created else "updated" if grew else "repeat")
            )

        complaints.update_inputs(
            connection,
            {k: complaints.inputs(d.text, d.metadata, urgent[d.text]) for k, d in updated.items()},
        )
        changed = [draft for draft in drafts.values() if draft.changed]
        priorities = {
            draft.key: schedule.priority_of(urgent=urgent[draft.text], backfill=backfill)
            for draft in changed
        }
        pools = schedule.after_change(
            store, connection, changed, priorities, known & updated.keys()
        )
    wake(pools)
    _log(arrivals, taken)
    return taken


def _log(arrivals: Sequence[Arrival], taken: Sequence[Taken]) -> None:
    by_sender = defaultdict(list)
    for arrival, each in zip(arrivals, taken, strict=True):
        if not isinstance(each.outcome, BadInput):
            by_sender[arrival.sender].append(each.complaint_id)
    for sender, ids in by_sender.items():
        traffic.info("accepted", extra={"facts": {"sender": sender, "complaint_ids": ids}})


def load_drafts(connection: Connection, rows: Collection[AnyRow]) -> dict[str, Draft]:
    """Drafts of locked complaints, by ID."""
    keys = [row.key for row in rows]
    photo_rows, old_values = photos.load(connection, keys), edits.load(connection, keys)
    return {
        row.id: Draft(
            key=row.key,
            sender=row.sender,
            text=row.text,
            metadata=row.metadata,
            photos=photo_rows[row.key],
            old_values=[(old.field, old.value) for old in old_values[row.key]],
            erased=row.erased,
        )
        for row in rows
    }
