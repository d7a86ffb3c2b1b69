"""What a person does to a stored complaint: edit, label, annotate, close or erase it."""

from thali.errors import Conflict
from thali.evidence import Verdict
from thali.pipeline import join, schedule, views
from thali.pipeline.draft import Draft, inspect_photos
from thali.pipeline.intake import Wake, load_drafts
from thali.store import audit, cases, complaints, edits, handling, jobs, results, vectors
from thali.store.handling import Progress
from thali.store.keys import Caller
from thali.store.store import Store
from thali.urgent import is_urgent
from thali_schema.complaints import Complaint, Edit, Label
from thali_schema.results import Result
from thali_schema.values import Scalar
from thali_schema.words import Modality, Severity

_ACTIONS = {Progress.ACKNOWLEDGED: "acknowledge", Progress.CLOSED: "close", Progress.NEW: "reopen"}


def edit(store: Store, wake: Wake, caller: Caller, complaint_id: str, change: Edit) -> Complaint:
    new_photos = inspect_photos(change.photos)
    with store.write() as connection:
        row = complaints.find(connection, complaint_id, caller.scope, locked=True)
        draft = load_drafts(connection, [row])[complaint_id]
        old_values = _apply(draft, change)
        if "photos" in change.model_fields_set:
            draft.replace_photos(new_photos)
        if not draft.changed:
            return views.whole_complaints(connection, [row])[0]
        urgent = draft.text is not None and is_urgent(draft.text)
        inputs = complaints.inputs(draft.text, draft.metadata, urgent)
        complaints.update_inputs(connection, {draft.key: inputs})
        edits.add(connection, draft.key, old_values)
        for modality in draft.changed:
            vectors.discard(connection, draft.key, modality)
            jobs.remove(connection, draft.key, schedule.POOL_OF[modality])
        priorities = {draft.key: schedule.priority_of(urgent=urgent, backfill=False)}
        pools = schedule.after_change(store, connection, [draft], priorities, {draft.key})
        audit.record(
            connection, caller.name, "edit", complaint_id, ", ".join(sorted(draft.changed))
        )
        cases.refresh(connection, [draft.key])  # at once: it may have left a key's district
        # Unscoped: the caller may just have moved it out of their own district.
        edited = views.whole_complaints(connection, [complaints.find(connection, complaint_id)])[0]
    wake(pools)
    return edited


def _apply(draft: Draft, change: Edit) -> dict[str, Scalar]:
    """Change the draft's text and fields, and give the values that they replace."""
    old: dict[str, Scalar | None] = {}
    if "text" in change.model_fields_set and change.text != draft.text:
        old["text"], draft.text = draft.text, change.text
        draft.changed.add(Modality.TEXT)
    for name, value in change.metadata.items():
        if value != draft.metadata.get(name):
            old[f"metadata.{name}"] = draft.metadata.pop(name, None)
            if value is not None:
                draft.metadata[name] = value
            draft.changed.add(Modality.METADATA)
    draft.check_fields(len(draft.metadata))
    return {field: value for field, value in old.items() if value is not None}


def label(store: Store, caller: Caller, complaint_id: str, verdict: Label) -> Result:
    """Pollers get the newest result again, with the label set. The same label again is a repeat."""
    with store.write() as connection:
        row = complaints.find(connection, complaint_id, caller.scope, locked=True)
        newest = results.newest(connection, [row.key]).get(row.key)
        if (row.label, row.label_note) != (verdict.severity, verdict.note):
            complaints.set_label(connection, row.key, verdict, newest)
            audit.record(connection, caller.name, "label", complaint_id, verdict.severity.value)
        if row.progress == Progress.CLOSED and verdict.severity.rank > (cases.level_of(row) or 0):
            handling.bring_back(connection, [row])
        elif newest and newest.status == "complete":
            # From here on, graver evidence must not lie unseen under a mild label.
            seen = Progress.NEW if row.progress == Progress.RETURNED else Progress(row.progress)
            handling.set_progress(connection, row.key, seen)
        if newest is None:
            parts = join.parts_of(jobs.parts(connection, [row.key])[row.key])
            newest = join.result(row, parts, Verdict(), model=None)
            newest.status = "provisional"
        elif newest.label == verdict.severity:
            return newest
        changes = {"revision": row.revision + 1, "label": verdict.severity}
        labelled = newest.model_copy(update=changes)
        results.append(connection, [(row, labelled)], scored=False)
    return labelled


def handle(
    store: Store,
    caller: Caller,
    complaint_id: str,
    progress: Progress | None,
    note: str | None,
    seen_revision: int,
) -> None:
    """Add a note, move the complaint on, or both. What got worse unseen is not waved through."""
    with store.write() as connection:
        row = complaints.find(connection, complaint_id, caller.scope, locked=True)
        if progress in (Progress.ACKNOWLEDGED, Progress.CLOSED):
            levels = {r.revision: r.severity for r in results.history(connection, row.key)}
            if (row.severity or 0) > (levels.get(seen_revision) or Severity.LOW).rank:
                raise Conflict("the level has risen since this page was opened: look again")
        if note:
            handling.add_note(connection, row.key, caller.name, note)
        if progress and progress != row.progress:
            handling.set_progress(connection, row.key, progress)
            audit.record(connection, caller.name, _ACTIONS[progress], complaint_id)


def erase(store: Store, caller: Caller, complaint_id: str) -> None:
    """A task in flight finds its job gone, so it writes nothing."""
    with store.write() as connection:
        row = complaints.find(connection, complaint_id, caller.scope, locked=True)
        store.photos.delete(connection, row.key)
        complaints.leave_tombstone(connection, row.key)
        audit.record(connection, caller.name, "erase", complaint_id)
        results.append(connection, [(row, join.tombstone(row))], scored=True)
