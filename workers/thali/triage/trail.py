"""A complaint's trail: its actions, which are in the audit table, and the officers' notes."""

from collections.abc import Iterable
from itertools import chain

from sqlalchemy import Connection, insert, select

from thali.store import alert_rules, alerts, audit
from thali.store.alerts import Delivery, Subject
from thali.store.complaint_rows import ComplaintHead
from thali.store.dialects import now
from thali.store.scope import EVERYWHERE, Scope
from thali_schema.cases import TrailEntry
from thali_schema.db import tables

a, n = tables.audit.c, tables.notes.c
# The same note again within this time is a double tap, a reload or a retry.
REPEAT_SECONDS = 600
_SHOWN = a.action.in_(["acknowledge", "close", "reopen", "return", "label", "edit", "place"])
_OF_DELIVERY: dict[str | None, str] = {Delivery.SENT: "alert", Delivery.GROUPED: "alert_grouped"}


def record(
    connection: Connection,
    row: ComplaintHead,
    actor: str,
    action: str | None,
    detail: str | None = None,
    note: str | None = None,
) -> None:
    """Add an action, a note, or both."""
    audit_key = audit.record(connection, actor, action, row.id, detail) if action else None
    if note is None:
        return
    values = {"complaint_key": row.key, "author": actor, "text": note}
    same = select(n.key).filter_by(**values).where(n.at > now(-REPEAT_SECONDS))
    if action or connection.execute(same).first() is None:
        connection.execute(insert(tables.notes).values(at=now(), audit_key=audit_key, **values))


def last_action(connection: Connection, row: ComplaintHead) -> tuple[str, str] | None:
    """Who did what."""
    query = select(a.actor, a.action).where(a.subject == row.id, _SHOWN).order_by(a.key.desc())
    last = connection.execute(query.limit(1)).first()
    return (last.actor, last.action) if last else None


def read(connection: Connection, row: ComplaintHead) -> list[TrailEntry]:
    """Oldest first."""
    actions = select(tables.audit).where(a.subject == row.id, _SHOWN).order_by(a.key)
    by_key = {
        each.key: TrailEntry(at=each.at, actor=each.actor, action=each.action, detail=each.detail)
        for each in connection.execute(actions)
    }
    entries = list(by_key.values())
    notes = select(tables.notes).where(n.complaint_key == row.key).order_by(n.key)
    for note in connection.execute(notes):
        if note.audit_key in by_key:
            by_key[note.audit_key].note = note.text
        else:
            entries.append(TrailEntry(at=note.at, actor=note.author, action="note", note=note.text))
    return in_order(entries)


def of_alerts(connection: Connection, subject: Subject, key: int, scope: Scope) -> list[TrailEntry]:
    """Deliveries. They are apart from the rest, as they make no officer's page stale.

    Of an incident's, a narrowed key sees none that went to the rule of another place.
    """
    tried = [each for each in alerts.about(connection, subject, [key]) if each.tried_at]
    if tried and subject == "incident_key" and scope != EVERYWHERE:
        rules = alert_rules.every(connection)
        own = scope.folded.values()
        known = {rule.key for rule in rules if rule.covers(*own) or scope.holds(*rule.area)}
        tried = [each for each in tried if each.rule_key in known]
    return [
        TrailEntry(
            at=each.tried_at,
            actor="thali",
            action=_OF_DELIVERY.get(each.outcome, "alert_failed"),
            detail=each.rule_name,
        )
        for each in tried
    ]


def in_order(*parts: Iterable[TrailEntry]) -> list[TrailEntry]:
    return sorted(chain(*parts), key=lambda entry: entry.at)
