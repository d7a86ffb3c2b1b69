"""Commits arriving complaints. What is acknowledged from here is certain to get a result."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias
from uuid import uuid4

from sqlalchemy import Connection

from thali.domain.errors import BadInput
from thali.domain.modalities import KINDS
from thali.domain.places.rule import Placement
from thali.logs import TRAFFIC
from thali.pipeline import placing, schedule
from thali.pipeline.archives import Dates
from thali.pipeline.conversation import Conversation
from thali.pipeline.merge import Files, MergedComplaint
from thali.store import audit, complaints, edits, feed, jobs, messages, photos, vectors
from thali.store.complaint_rows import ComplaintRow
from thali.store.database import after_commit
from thali.store.scope import EVERYWHERE, Scope
from thali.store.store import Store
from thali.triage import case_rule, workflow
from thali_schema.complaints import Submission
from thali_schema.words import Modality, Pool, Severity

traffic = logging.getLogger(TRAFFIC)

Wake: TypeAlias = Callable[[Iterable[Pool]], None]
Outcome: TypeAlias = Literal["created", "updated", "repeat"]


@dataclass(frozen=True, slots=True)
class Arrival:
    sender: str
    submission: Submission
    scope: Scope = EVERYWHERE
    recorded_at: datetime | None = None  # of its voice notes


@dataclass(frozen=True, slots=True)
class Taken:
    complaint_id: str
    outcome: Outcome | BadInput
    edited: Sequence[str] = ()
    held_back: Sequence[str] = ()


def accept(
    store: Store,
    wake: Wake,
    arrivals: Sequence[Arrival],
    *,
    backfill: bool = False,
    in_bulk: bool = False,
    within: Connection | None = None,
) -> list[Taken]:
    """One transaction for all; each arrival is judged alone, in order.

    A sender's single complaints do not wait behind what it sent `in_bulk`.
    `within` is the transaction of a caller that has more to commit with them.
    """
    ids = _ids_of(store, arrivals)
    inspected = [Files.of(arrival.submission, arrival.recorded_at) for arrival in arrivals]
    # Each ID's first arrival that would be taken if the ID were new. A refused one stores nothing.
    drafts: dict[str, MergedComplaint] = {}
    taken: list[Taken] = []
    for complaint_id, arrival, files in zip(ids, arrivals, inspected, strict=True):
        draft = MergedComplaint(0, arrival.sender, home=arrival.scope, area=arrival.scope)
        taken.append(Taken(complaint_id, "repeat"))
        if complaint_id not in drafts:
            outcome = _merge(complaint_id, draft, arrival, files).outcome
            taken[-1] = Taken(complaint_id, outcome if isinstance(outcome, BadInput) else "created")
            if not isinstance(outcome, BadInput):
                drafts[complaint_id] = draft
    dates = Dates(is_import=backfill)
    for arrival, each in zip(arrivals, taken, strict=True):
        if not isinstance(each.outcome, BadInput):
            dates.note(each.complaint_id, arrival.submission)

    with nullcontext(within) if within else store.write() as connection:
        placed = zip(drafts.items(), placing.placements(connection, drafts.values()), strict=True)
        first_rows = {
            complaint_id: _first_row(draft, place, backfill=backfill) | dates.columns(complaint_id)
            for (complaint_id, draft), place in placed
        }
        new_keys = complaints.insert_unknown(connection, first_rows)
        by_id = {each: drafts[each].with_key(key) for each, key in new_keys.items()}
        stored: list[ComplaintRow] = []
        if other_ids := drafts.keys() - new_keys.keys():
            stored = complaints.lock_by_id(connection, other_ids)
            by_id |= load_merged(connection, stored)
        updated: dict[int, MergedComplaint] = {}
        for n, (complaint_id, arrival) in enumerate(zip(ids, arrivals, strict=True)):
            is_created = taken[n].outcome == "created" and complaint_id in new_keys
            if not (is_created or isinstance(taken[n].outcome, BadInput)):
                merged = by_id[complaint_id]
                taken[n] = _merge(complaint_id, merged, arrival, inspected[n])
                if taken[n].outcome == "updated":
                    updated[merged.key] = merged

        save_inputs(connection, updated.values(), stored)
        refused = {each.complaint_id for each in taken if isinstance(each.outcome, BadInput)}
        own = [row for row in stored if row.id not in refused or row.key in updated]
        dates.apply(connection, own, updated)
        editors = {
            each.complaint_id: arrivals[n].sender for n, each in enumerate(taken) if each.edited
        }
        for complaint_id, merged in by_id.items():
            if merged.replaced:
                parts = {Modality(name.partition(".")[0]) for name, _ in merged.replaced}
                save_edit(connection, merged, parts, editors[complaint_id], complaint_id)
        changed = [
            merged for merged in by_id.values() if merged.changed or merged.conversation.unsaved
        ]
        lines = {
            merged.key: schedule.line_of(merged, backfill=backfill, in_bulk=in_bulk)
            for merged in changed
        }
        known = updated.keys() - set(new_keys.values())
        pools = schedule.after_change(store, connection, changed, lines, known)
        only_words = {key for key in known if not updated[key].changed}
        workflow.take_words(connection, only_words)
        grave = _grave(stored, updated)
        workflow.take_evidence(connection, updated.keys() - only_words, grave_before=grave)
        after_commit(connection, lambda: wake(pools))
        after_commit(connection, lambda: _log(arrivals, taken))
    return taken


def _ids_of(store: Store, arrivals: Sequence[Arrival]) -> list[str]:
    ids = [arrival.submission.id or uuid4().hex for arrival in arrivals]
    former = {n: old for n, each in enumerate(arrivals) if (old := each.submission.former_id)}
    if former:
        with store.read() as connection:
            senders = complaints.senders(connection, [*former.values(), *(ids[n] for n in former)])
        for n, old in former.items():
            if ids[n] not in senders and senders.get(old) == arrivals[n].sender:
                ids[n] = old
    return ids


def _merge(complaint_id: str, merged: MergedComplaint, arrival: Arrival, files: Files) -> Taken:
    try:
        edited = merged.merge(arrival.sender, arrival.scope, arrival.submission, files)
    except BadInput as refusal:
        return Taken(complaint_id, refusal)
    outcome: Outcome = "repeat" if edited is None else "updated"
    return Taken(complaint_id, outcome, edited or (), merged.held_back(arrival.submission))


def save_inputs(
    connection: Connection, changed: Collection[MergedComplaint], stored: Iterable[ComplaintRow]
) -> None:
    """Save changed complaints, and place them anew. `stored` has the rows that they came from."""
    before, columns = {row.key: row for row in stored}, {}
    for merged, placement in zip(changed, placing.placements(connection, changed), strict=True):
        columns[merged.key] = merged.columns(placement)
        if merged.key in before:
            feed.note_move(connection, before[merged.key], Scope(*placement.place[:3]))
    complaints.update_inputs(connection, columns)


def save_edit(
    connection: Connection,
    merged: MergedComplaint,
    parts: Collection[Modality],
    actor: str,
    complaint_id: str,
) -> None:
    """Keep the old values, and drop what was made of these parts."""
    edits.add(connection, merged.key, merged.replaced)
    for modality in parts:
        vectors.discard(connection, merged.key, modality)
        jobs.remove(connection, merged.key, KINDS[modality].pool)
    audit.record(connection, actor, "edit", complaint_id, ", ".join(sorted(parts)))


def _grave(stored: Iterable[ComplaintRow], updated: Mapping[int, MergedComplaint]) -> set[int]:
    """Those that their sender edited while they were critical, or may have been."""
    return {
        row.key
        for row in stored
        if row.key in updated and updated[row.key].replaced
        if row.level == Severity.CRITICAL.rank or (row.level is None and row.urgent)
    }


def _first_row(
    draft: MergedComplaint, placement: Placement, *, backfill: bool
) -> dict[str, object]:
    return draft.columns(placement) | {
        "sender": draft.sender,
        "sender_state": draft.home.state,
        "sender_district": draft.home.district,
        "sender_block": draft.home.block,
        "is_backfill": backfill,
        "band": case_rule.first_band(urgent=draft.urgent),
    }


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
    said = messages.load(connection, [row.key for row in rows if row.further_text is not None])
    return {
        row.id: MergedComplaint(
            key=row.key,
            sender=row.sender,
            home=row.home,
            area=row.area,
            chosen=row.chosen,
            text=row.text,
            metadata=row.metadata,
            photos=photo_rows[row.key],
            conversation=Conversation(said[row.key], case_rule.is_covered(row)),
            old_values=[(old.field, old.value) for old in old_values[row.key]],
            erased=row.erased,
            stored_further=row.further_text or None,
        )
        for row in rows
    }
