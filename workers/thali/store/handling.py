"""How far officers have got with a complaint, and their notes on it."""

from collections.abc import Sequence
from enum import StrEnum

from sqlalchemy import Connection, func, insert, null, select, update

from thali.store import audit
from thali.store.dialects import AnyRow, now
from thali.store.scope import Scope
from thali_schema.db import tables
from thali_schema.db.tables import complaints, notes
from thali_schema.words import Severity

c = complaints.c
_ACTIONS = ("acknowledge", "close", "reopen", "return", "label", "edit")


class Progress(StrEnum):
    NEW = "new"
    ACKNOWLEDGED = "acknowledged"
    CLOSED = "closed"
    RETURNED = "returned"  # it got worse after an officer had dealt with it


def set_progress(connection: Connection, key: int, progress: Progress) -> None:
    """Also keeps what the officer saw, to tell later whether it got worse."""
    seen = {"handled_severity": c.severity, "handled_urgent": c.urgent}
    connection.execute(update(complaints).where(c.key == key).values(progress=progress, **seen))


def got_worse(complaint: AnyRow) -> bool:
    if (
        complaint.erased
        or complaint.handled_urgent is None
        or complaint.progress == Progress.RETURNED
    ):
        return False
    label = Severity(complaint.label).rank if complaint.label else 0
    rose = (complaint.severity or 0) > max(complaint.handled_severity or 0, label)
    return bool(rose or (complaint.urgent and not complaint.handled_urgent))


def bring_back(connection: Connection, rows: Sequence[AnyRow]) -> None:
    for row in rows:
        returned = update(complaints).values(progress=Progress.RETURNED)
        connection.execute(returned.where(c.key == row.key))
        audit.record(connection, "thali", "return", row.id)


def add_note(connection: Connection, key: int, author: str, text: str) -> None:
    connection.execute(insert(notes).values(complaint_key=key, at=now(), author=author, text=text))


def trail(connection: Connection, complaint: AnyRow) -> list[AnyRow]:
    """Notes and actions, oldest first, as `at`, `actor`, `action`, `detail` and `text`."""
    a, n = tables.audit.c, notes.c
    actions = select(a.at, a.actor, a.action, a.detail, null().label("text")).where(
        a.subject == complaint.id, a.action.in_(_ACTIONS)
    )
    written = select(
        n.at, n.author.label("actor"), null().label("action"), null().label("detail"), n.text
    ).where(n.complaint_key == complaint.key)
    events = [
        *connection.execute(written.order_by(n.key)),
        *connection.execute(actions.order_by(a.key)),
    ]
    return sorted(events, key=lambda event: event.at)


def corrections(connection: Connection, scope: Scope, model: str) -> dict[str, int]:
    """How officers' labels compare with what the model said when they gave them."""
    query = (
        select(c.judged_severity, c.label, func.count())
        .where(c.judged_model == model, scope.condition)
        .group_by(c.judged_severity, c.label)
    )
    found = dict.fromkeys(("raised", "lowered", "confirmed"), 0)
    for said, label, count in connection.execute(query):
        rank = Severity(label).rank
        found["raised" if rank > said else "lowered" if rank < said else "confirmed"] += count
    return found
