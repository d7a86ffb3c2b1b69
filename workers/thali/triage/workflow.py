"""Applies the rule for cases to stored complaints: officers' actions, labels, evidence, scores.

The caller holds the complaints' locks.
"""

from collections.abc import Collection, Container, Sequence

from sqlalchemy import Connection, func, select, update

from thali.domain.errors import BadInput, Conflict
from thali.domain.text import words_of
from thali.domain.urgent import has_urgent_field
from thali.store import complaints
from thali.store.complaint_rows import ComplaintHead, ComplaintRow
from thali.store.scope import Scope
from thali.triage import case_rule, summaries, trail
from thali.triage.alerts.of_cases import CaseChanges
from thali.triage.case_rule import Return
from thali_schema.cases import Action
from thali_schema.complaints import Labelling
from thali_schema.db import tables
from thali_schema.results import Result
from thali_schema.words import Progress, Severity

c = tables.complaints.c
LEADS_TO = {"acknowledge": Progress.ACKNOWLEDGED, "close": Progress.CLOSED, "reopen": Progress.NEW}


def stale() -> Conflict:
    return Conflict("it has changed since you saw it: look again", "seen")


def check_seen(seen: int | None, version: int) -> None:
    if seen is not None and seen != version:
        raise stale()


def check_note(action: Action, level: Severity | None) -> None:
    if action.action == "close" and level is Severity.CRITICAL and not words_of(action.note or ""):
        raise BadInput("a critical case closes only with a note on what was done", "note")


def act(connection: Connection, row: ComplaintRow, actor: str, action: Action) -> None:
    if action.action in ("acknowledge", "close"):
        is_repeat = (
            action.seen == row.case_version - 1
            and row.progress == LEADS_TO[action.action]
            and action.outcome in (None, row.outcome)
            and trail.last_action(connection, row) == (actor, action.action)
        )
        if not is_repeat:
            check_seen(action.seen, row.case_version)
        check_note(action, case_rule.level_of(row))
    apply(connection, [row], actor, action)


def apply(connection: Connection, rows: Sequence[ComplaintRow], actor: str, action: Action) -> None:
    """Carry out an action that has been checked."""
    changes = CaseChanges(rows if action.action != "note" else (), by_officer=True)
    for row in rows:
        version = row.case_version
        if action.action == "acknowledge":
            case_rule.acknowledge(row, actor)
        elif action.action == "close":
            case_rule.close(row, action.outcome)
        elif action.action == "reopen":
            case_rule.reopen(row)
        done = action.action if row.case_version != version else None
        trail.record(connection, row, actor, done, action.outcome, action.note)
    complaints.save_cases(connection, rows)
    summaries.try_refresh(connection, [row.key for row in rows])
    changes.announce(connection)


def set_label(
    connection: Connection, row: ComplaintRow, actor: str, label: Labelling, newest: Result | None
) -> bool:
    """Whether the case changed, and so needs a revision. The label's note stays until replaced."""
    values: dict[str, object] = {"label_note": label.note or row.label_note}
    # Without `seen`, the same label again may be a retry, and says nothing of later evidence.
    is_repeat = row.label == label.severity and (label.seen is None or case_rule.label_counts(row))
    if is_repeat:
        note = None if label.note == row.label_note else label.note
        trail.record(connection, row, actor, None, note=note)
    else:
        check_seen(label.seen, row.case_version)
        trail.record(connection, row, actor, "label", label.severity, label.note)
        _record_return(
            connection, row, case_rule.label(row, label.severity, actor, blind=bool(label.blind))
        )
        values |= {"label": label.severity, "label_version": row.version}
        if newest and newest.severity:
            values |= {"judged_model": newest.model, "judged_severity": newest.severity.rank}
    connection.execute(update(tables.complaints).where(c.key == row.key).values(values))
    return not is_repeat


def take_evidence(
    connection: Connection, keys: Collection[int], *, grave_before: Container[int] = ()
) -> None:
    """Call it once these complaints' inputs have been changed.

    `grave_before` are those that a sender's own edit may have made look harmless.
    """
    if keys:
        rows = complaints.load(connection, keys)
        changes = CaseChanges(row for row in rows if row.revision)
        for row in rows:
            cause = case_rule.evidence_arrived(row, has_urgent_field=has_urgent_field(row.metadata))
            if row.key in grave_before:
                case_rule.keep_in_sight(row)
            _record_return(connection, row, cause)
        _save(connection, rows)
        changes.announce(connection)


def take_words(connection: Connection, keys: Collection[int]) -> None:
    """In its place, for those that only got messages, voice notes or transcripts."""
    if keys:
        rows = complaints.load(connection, keys)
        for row in rows:
            case_rule.words_arrived(row)
        _save(connection, rows)


def _save(connection: Connection, rows: Sequence[ComplaintRow]) -> None:
    complaints.save_cases(connection, rows)
    if scored := [row.key for row in rows if row.revision]:
        summaries.try_refresh(connection, scored)


def take_place(
    connection: Connection, row: ComplaintRow, old: Scope, new: Scope, *, by_officer: bool
) -> None:
    """Naming its block within the same district is no news to anyone who has handled it."""
    was, now = old.folded, new.folded
    kept = all(was[tier] == now[tier] for tier in ("state", "district"))
    is_elsewhere = not (kept and was["block"] in (None, now["block"]))
    cause = case_rule.placed(row, has_new_officers=is_elsewhere, by_officer=by_officer)
    _record_return(connection, row, cause)


def take_scores(
    connection: Connection,
    revisions: Sequence[tuple[ComplaintHead, Result]],
    rescored: Container[int],
    harmless: Container[int] = (),
) -> None:
    """The cases are saved with the revisions. `rescored` are those that only a new model moved.

    `harmless` are those whose latest messages state no violation.
    """
    for row, result in revisions:
        cause = case_rule.scored(
            row, result, by_new_model=row.key in rescored, is_talk_harmless=row.key in harmless
        )
        _record_return(connection, row, cause)


def _record_return(connection: Connection, row: ComplaintHead, cause: Return | None) -> None:
    if cause:
        trail.record(connection, row, "thali", "return", cause)


def corrections(connection: Connection, scope: Scope, model: str) -> dict[str, int]:
    """How officers' labels compare with what the model said when they gave them."""
    query = (
        select(c.judged_severity, c.label, func.count())
        .where(c.judged_model == model, scope.condition())
        .group_by(c.judged_severity, c.label)
    )
    found = dict.fromkeys(("raised", "lowered", "confirmed"), 0)
    for said, label, count in connection.execute(query):
        rank = Severity(label).rank
        found["raised" if rank > said else "lowered" if rank < said else "confirmed"] += count
    return found
