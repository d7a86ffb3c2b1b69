"""Commits arriving complaints. What is acknowledged from here is certain to get a result."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias
from uuid import uuid4

from sqlalchemy import Connection

from thali.domain.errors import BadInput
from thali.domain.urgent import is_urgent
from thali.logs import TRAFFIC
from thali.pipeline import schedule
from thali.pipeline.merge import MergedComplaint, inspect_photos
from thali.store import complaints, edits, photos
from thali.store.complaints import ComplaintRow
from thali.store.store import Store
from thali.triage import case_rule, workflow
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
            band = case_rule.first_band(urgent=urgent[text])
            first_rows[complaint_id] = {
                "sender": arrival.sender,
                "is_backfill": backfill,
                "band": band,
                **row,
            }

    with store.write() as connection:
        new_keys = complaints.insert_unknown(connection, first_rows)
        by_id: dict[str, MergedComplaint] = {}
        if known_ids := first_rows.keys() - new_keys.keys():
            rows = complaints.lock_by_id(connection, known_ids)
            by_id = load_merged(connection, rows)
            urgent |= {row.text: row.urgent for row in rows}
        known = {merged.key for merged in by_id.values()}

        taken = []
        updated: dict[int, MergedComplaint] = {}
        for complaint_id, arrival, new_photos in zip(ids, arrivals, inspected, strict=True):
            created = complaint_id not in by_id
            if created:
                by_id[complaint_id] = MergedComplaint(new_keys[complaint_id], arrival.sender)
            merged = by_id[complaint_id]
            try:
                grew = merged.merge(arrival.sender, arrival.submission, new_photos)
            except BadInput as refusal:
                taken.append(Taken(complaint_id, refusal))
                continue
            if grew and not created:
                updated[merged.key] = merged
            taken.append(
                Taken(complaint_id, "created" if created else "updated" if grew else "repeat")
            )

        complaints.update_inputs(
            connection,
            {k: complaints.inputs(d.text, d.metadata, urgent[d.text]) for k, d in updated.items()},
        )
        changed = [merged for merged in by_id.values() if merged.changed]
        priorities = {
            merged.key: schedule.priority_of(urgent=urgent[merged.text], backfill=backfill)
            for merged in changed
        }
        pools = schedule.after_change(
            store, connection, changed, priorities, known & updated.keys()
        )
        workflow.take_evidence(connection, updated)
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


def load_merged(
    connection: Connection, rows: Collection[ComplaintRow]
) -> dict[str, MergedComplaint]:
    """Locked complaints by ID, ready for new parts to be merged into them."""
    keys = [row.key for row in rows]
    photo_rows, old_values = photos.load(connection, keys), edits.load(connection, keys)
    return {
        row.id: MergedComplaint(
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
