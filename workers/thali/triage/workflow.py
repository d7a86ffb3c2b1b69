"""What officers do with a complaint (label, acknowledge, close, note), and when it reopens."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, func, insert, select, update

from thali.domain.errors import Conflict
from thali.store import audit, results
from thali.store.complaints import ComplaintRow
from thali.store.dialects import now
from thali.store.scope import Scope
from thali.triage.level import rank_of
from thali_schema.complaints import Label
from thali_schema.db import tables
from thali_schema.db.tables import complaints, notes
from thali_schema.results import Result
from thali_schema.words import Severity

c = complaints.c


class Progress(StrEnum):
    NEW = "new"
    ACKNOWLEDGED = "acknowledged"
    CLOSED = "closed"
    RETURNED = "returned"  # it got worse after an officer had dealt with it


ACTIONS = {"acknowledge": Progress.ACKNOWLEDGED, "close": Progress.CLOSED, "reopen": Progress.NEW}


class Event(NamedTuple):
    """An entry of a complaint's trail: an action with its detail, or a note's text."""

    at: datetime
    actor: str
    action: str | None = None
    detail: str | None = None
    text: str | None = None


def act(
    connection: Connection, row: ComplaintRow, actor: str, action: str, note: str | None, seen: int
) -> None:
    """Add the note to a locked complaint, and carry out the action if it is one of `ACTIONS`.

    `seen` is the revision that the officer had before her. If the level has risen since, she
    cannot acknowledge or close the complaint.
    """
    progress = ACTIONS.get(action)
    if progress in (Progress.ACKNOWLEDGED, Progress.CLOSED):
        levels = {r.revision: r.severity for r in results.history(connection, row.key)}
        if (row.severity or 0) > (levels.get(seen) or Severity.LOW).rank:
            raise Conflict("the level has risen since this page was opened: look again")
    if note:
        values = {"complaint_key": row.key, "author": actor, "text": note}
        connection.execute(insert(notes).values(at=now(), **values))
    if progress and progress != row.progress:
        _set_progress(connection, row, progress)
        audit.record(connection, actor, action, row.id)


def set_label(
    connection: Connection, row: ComplaintRow, actor: str, label: Label, newest: Result | None
) -> None:
    """Label a locked complaint. A label that raises a closed complaint's level reopens it."""
    if (row.label, row.label_note) != (label.severity, label.note):
        values: dict[str, object] = {"label": label.severity.value, "label_note": label.note}
        if newest and newest.severity:
            values |= {"judged_model": newest.model, "judged_severity": newest.severity.rank}
        connection.execute(update(complaints).where(c.key == row.key).values(values))
        audit.record(connection, actor, "label", row.id, label.severity.value)
    if row.progress == Progress.CLOSED and label.severity.rank > (rank_of(row) or 0):
        _reopen(connection, row)
    elif newest and newest.status == "complete":
        # From here on, graver evidence must not lie unseen under a mild label.
        progress = Progress.NEW if row.progress == Progress.RETURNED else Progress(row.progress)
        _set_progress(connection, row, progress)


def reopen_worsened(connection: Connection, rows: Iterable[ComplaintRow]) -> None:
    """Reopen the complaints that got worse after an officer had acted on them."""
    for row in rows:
        if row.erased or row.handled_urgent is None or row.progress == Progress.RETURNED:
            continue
        label = Severity(row.label).rank if row.label else 0
        rose = (row.severity or 0) > max(row.handled_severity or 0, label)
        if rose or (row.urgent and not row.handled_urgent):
            _reopen(connection, row)


def _reopen(connection: Connection, row: ComplaintRow) -> None:
    returned = update(complaints).values(progress=Progress.RETURNED)
    connection.execute(returned.where(c.key == row.key))
    audit.record(connection, "thali", "return", row.id)


def _set_progress(connection: Connection, row: ComplaintRow, progress: Progress) -> None:
    """It also records what the officer saw, to tell later whether the complaint got worse."""
    seen = {"handled_severity": c.severity, "handled_urgent": c.urgent}
    connection.execute(update(complaints).where(c.key == row.key).values(progress=progress, **seen))


def trail(connection: Connection, row: ComplaintRow) -> list[Event]:
    """Notes and actions, oldest first."""
    a, n = tables.audit.c, notes.c
    shown = a.action.in_([*ACTIONS, "return", "label", "edit"])
    actions = select(a.at, a.actor, a.action, a.detail).where(a.subject == row.id, shown)
    written = select(n.at, n.author, n.text).where(n.complaint_key == row.key).order_by(n.key)
    events = [Event(at, author, text=text) for at, author, text in connection.execute(written)]
    events += (Event(*action) for action in connection.execute(actions.order_by(a.key)))
    return sorted(events, key=lambda event: event.at)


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
