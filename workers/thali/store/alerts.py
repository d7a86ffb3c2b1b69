"""The outbox of alerts. Each is written with the change that causes it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Literal, NamedTuple, TypeAlias
from uuid import uuid4

from sqlalchemy import ColumnElement, Connection, and_, delete, func, insert, select, update

from thali.store.dialects import given_rows, now, pack, prepared
from thali_schema.db.tables import alert_rules, alerts

c = alerts.c
Subject: TypeAlias = Literal["complaint_key", "incident_key"]
IS_WAITING = c.due_at.is_not(None)
_DAY_SECONDS = 86_400


class Kind(StrEnum):
    RAISED = "raised"
    UNACKNOWLEDGED = "unacknowledged"
    CLOSED = "closed"


class Priority(IntEnum):
    LIVE = 0
    IMPORTED = 1
    CLOSING = 2


class Delivery(StrEnum):
    SENT = "sent"
    GROUPED = "grouped"  # the alert of its incident, or of the report that it copies, stood for it
    FAILED = "failed"


@dataclass(slots=True)
class Alert:
    rule_key: int | None
    rule_name: str
    complaint_key: int | None
    incident_key: int | None
    kind: str
    level: int | None  # None for what is unread
    priority: int
    raised_at: datetime  # a rule's delay runs from it
    due_at: datetime | None  # None once it has an outcome
    id: str = field(default_factory=lambda: f"msg_{uuid4().hex}")
    ended_at: datetime | None = None  # until then, the same news raises no other
    attempts: int = 0
    tried_at: datetime | None = None
    outcome: str | None = None
    fault: str | None = None
    key: int = 0

    @property
    def is_running(self) -> bool:
        """It is an escalation that has yet to go out."""
        return self.kind == Kind.UNACKNOWLEDGED and self.due_at is not None


_COLUMNS = [c[each.name] for each in fields(Alert)]
_insert = prepared(
    lambda d: insert(alerts).from_select(_COLUMNS[:-1], select(given_rows(d, *_COLUMNS[:-1])))
)


def add(connection: Connection, new: Collection[Alert]) -> None:
    if new:
        connection.execute(_insert(connection), pack(new))


def _found(connection: Connection, *conditions: ColumnElement[bool]) -> list[Alert]:
    rows = connection.execute(select(*_COLUMNS).where(*conditions).order_by(c.key))
    return [Alert(*row) for row in rows]


def about(connection: Connection, subject: Subject, keys: Collection[int]) -> list[Alert]:
    return _found(connection, c[subject].in_(keys)) if keys else []


def standing(connection: Connection, subject: Subject, keys: Collection[int]) -> list[Alert]:
    own = c[subject].in_(keys), c.ended_at.is_(None), c.kind != Kind.CLOSED
    return _found(connection, *own) if keys else []


def end(connection: Connection, ended: Iterable[Alert]) -> None:
    """An escalation that has not gone out is called off. Other alerts are still delivered."""
    if keys := [each.key for each in ended]:
        called_off = and_(c.kind == Kind.UNACKNOWLEDGED, IS_WAITING)
        connection.execute(delete(alerts).where(c.key.in_(keys), called_off))
        connection.execute(update(alerts).where(c.key.in_(keys)).values(ended_at=now()))


def drop(connection: Connection, keys: Collection[int]) -> None:
    if keys:
        connection.execute(delete(alerts).where(c.key.in_(keys)))


def change(connection: Connection, keys: Collection[int], **values: object) -> None:
    if keys:
        connection.execute(update(alerts).where(c.key.in_(keys), IS_WAITING).values(values))


def lock_due(connection: Connection, rule_key: int, most: int) -> list[Alert]:
    """Live ones first, incidents before their complaints, and what has failed before last."""
    due = select(*_COLUMNS).where(c.rule_key == rule_key, c.due_at <= now())
    order = c.priority, c.attempts, c.incident_key.is_(None), func.coalesce(c.level, 3).desc()
    rows = connection.execute(
        due.order_by(*order, c.key).limit(most).with_for_update(skip_locked=True)
    )
    return [Alert(*row) for row in rows]


def retry_now(connection: Connection, rule_key: int) -> None:
    """For a receiver that is back."""
    failed = select(c.key).where(c.rule_key == rule_key, c.due_at > now(), c.attempts > 0)
    unlocked = c.key.in_(failed.with_for_update(skip_locked=True))
    connection.execute(update(alerts).where(unlocked).values(due_at=now()))


def last_messages(
    connection: Connection, rule_key: int, priority: int, seconds: float, most: int
) -> Sequence[datetime]:
    """When they were sent, latest first. The alerts of one message have one time."""
    sent = c.outcome == Delivery.SENT, c.priority == priority, c.tried_at > now(-seconds)
    query = select(c.tried_at).where(c.rule_key == rule_key, *sent).distinct()
    return connection.scalars(query.order_by(c.tried_at.desc()).limit(most)).all()


class Health(NamedTuple):
    name: str
    waiting: int  # those that are due, or have failed so far
    failing: int
    given_up: int  # in the last day
    last_sent: datetime | None
    fault: str | None


def health(connection: Connection) -> list[Health]:
    """Of each rule."""
    r = alert_rules.c
    is_late = (c.due_at <= now()) | and_(IS_WAITING, c.attempts > 0)
    late = select(
        c.rule_key,
        func.count().label("waiting"),
        func.count().filter(c.attempts > 0).label("failing"),
        func.max(c.fault).label("fault"),
    )
    w = late.where(IS_WAITING, is_late).group_by(c.rule_key).subquery()
    lately = c.rule_key == r.key, c.tried_at > now(-_DAY_SECONDS), c.outcome == Delivery.FAILED
    sent = select(c.tried_at).where(c.rule_key == r.key, c.tried_at.is_not(None))
    sent = sent.where(c.outcome == Delivery.SENT).order_by(c.tried_at.desc()).limit(1)
    query = select(
        r.name,
        func.coalesce(w.c.waiting, 0),
        func.coalesce(w.c.failing, 0),
        select(func.count()).select_from(alerts).where(*lately).scalar_subquery(),
        sent.scalar_subquery(),
        func.coalesce(r.fault, w.c.fault),
    ).outerjoin_from(alert_rules, w, w.c.rule_key == r.key)
    return [Health(*row) for row in connection.execute(query.order_by(r.key))]
