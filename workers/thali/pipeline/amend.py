"""Changes to a stored complaint: an edit, a label, an officer's action or erasure."""

from sqlalchemy import Connection

from thali.domain.evidence import Verdict
from thali.domain.photos import check_photo
from thali.pipeline import publish, schedule
from thali.pipeline.intake import Wake, load_merged, save_edit, save_inputs
from thali.pipeline.merge import MergedComplaint, check_metadata
from thali.pipeline.new_files import inspected
from thali.store import audit, complaints, jobs, results
from thali.store.complaint_rows import ComplaintRow
from thali.store.database import after_commit
from thali.store.keys import Caller
from thali.store.store import Store
from thali.triage import case_rule, views, violations, workflow
from thali.triage.alerts.of_cases import CaseChanges
from thali_schema.cases import Action
from thali_schema.complaints import Complaint, Edit, Labelling
from thali_schema.results import Result
from thali_schema.values import characters_in


def edit(store: Store, wake: Wake, caller: Caller, complaint_id: str, change: Edit) -> Complaint:
    new_photos = inspected(check_photo, change.photos)
    with store.write() as connection:
        row = complaints.find(connection, complaint_id, caller.scope, locked=True)
        merged = load_merged(connection, [row])[complaint_id]
        _apply(merged, change)
        if "photos" in change.model_fields_set:
            merged.replace_photos(new_photos)
        if not merged.changed:
            return views.whole_complaints(connection, [row])[0]
        save_edit(connection, merged, merged.to_embed, caller.name, complaint_id)
        save_change(store, wake, connection, merged, row)
        # Unscoped: the caller may just have moved it out of their own district.
        return views.whole_complaint(connection, complaint_id)


def save_change(
    store: Store, wake: Wake, connection: Connection, merged: MergedComplaint, row: ComplaintRow
) -> None:
    """Save one locked complaint that was changed in memory, and have it scored again."""
    save_inputs(connection, [merged], [row])
    complaints.note_news(connection, [row.key] * row.is_archive)
    lines = {merged.key: schedule.line_of(merged)}
    pools = schedule.after_change(store, connection, [merged], lines, {merged.key})
    (workflow.take_evidence if merged.changed else workflow.take_words)(connection, [merged.key])
    after_commit(connection, lambda: wake(pools))


def _apply(merged: MergedComplaint, change: Edit) -> None:
    before = len(merged.metadata), characters_in(merged.metadata)
    if "text" in change.model_fields_set:
        merged.set_text(change.text)
    merged.set_fields(change.metadata)
    # One that was stored under a higher limit can still be corrected.
    if len(merged.metadata) > before[0] or characters_in(merged.metadata) > before[1]:
        check_metadata(merged.metadata)


def label(store: Store, caller: Caller, complaint_id: str, verdict: Labelling) -> Result:
    """Pollers get the newest result again, with the label set. The same label again is a repeat."""
    with store.write() as connection:
        row = complaints.find(connection, complaint_id, caller.scope, locked=True)
        newest = results.newest(connection, [row.key]).get(row.key)
        alerting = CaseChanges([row])
        changed = workflow.set_label(connection, row, caller.name, verdict, newest)
        if newest is None:
            parts = jobs.parts(connection, [row.key])[row.key]
            newest = publish.result(row, parts, Verdict(), model=None)
            newest.status = "provisional"
        elif not changed:
            return newest
        changes = {"revision": row.revision + 1, "label": verdict.severity}
        labelled = newest.model_copy(update=changes)
        revisions = [(row, labelled)]
        publish.publish(connection, revisions, scored=False, at_any_cost=True, changes=alerting)
    return labelled


def act(store: Store, caller: Caller, complaint_id: str, action: Action) -> Complaint:
    """Acknowledge, close, reopen or add a note."""
    with store.write() as connection:
        row = complaints.find(connection, complaint_id, caller.scope, locked=True)
        workflow.act(connection, row, caller.name, action)
        return views.whole_complaints(connection, [row])[0]


def erase(store: Store, caller: Caller, complaint_id: str) -> None:
    """A worker that is busy with the complaint finds its job gone, and writes nothing."""
    with store.write() as connection:
        row = complaints.find(connection, complaint_id, caller.scope, locked=True)
        store.photos.delete(connection, row.key)
        complaints.leave_tombstone(connection, row.key)
        audit.record(connection, caller.name, "erase", complaint_id)
        case_rule.erase(row)
        violations.erase(row)
        publish.publish(connection, [(row, publish.tombstone(row))], scored=True)
