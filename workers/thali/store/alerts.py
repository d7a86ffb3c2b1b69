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
from thali_schema.words import Severity

c = alerts.c
Subject: TypeAlias = Literal["complaint_key", "incident_key"]
IS_WAITING = c.due_at.is_not(None)
_GRAVITY = func.coalesce(c.level, Severity.CRITICAL.rank)
_DAY_SECONDS = 86_400
_STEP_SECONDS = 10  # a smaller step of the clock is simply waited out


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

    @property
    def gravity(self) -> int:
        return Severity.CRITICAL.rank if self.level is None else self.level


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


def stranded(connection: Connection) -> list[Alert]:
    """Those that were raised, or last tried, before the database's clock stepped back."""
    return _found(
        connection, IS_WAITING, func.coalesce(c.tried_at, c.raised_at) > now(_STEP_SECONDS)
    )


def follow_clock(connection: Connection, alert: Alert) -> None:
    """It starts its wait again, by the clock as it is now."""
    since = "tried_at" if alert.tried_at else "raised_at"
    wait = (alert.due_at or alert.raised_at) - (alert.tried_at or alert.raised_at)
    change(connection, [alert.key], due_at=now(wait.total_seconds()), **{since: now()})


def lock_due(connection: Connection, rule_key: int, most: int) -> list[Alert]:
    """Live ones first, incidents before their complaints, and what has failed before last."""
    due = select(*_COLUMNS).where(c.rule_key == rule_key, c.due_at <= now())
    order = c.priority, c.incident_key.is_(None), c.attempts, _GRAVITY.desc()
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
    connection: Connection, like: Alert, seconds: float, most: int
) -> Sequence[datetime]:
    """When those of its rule and priority were sent that were no less grave, latest first.

    The alerts of one message have one time.
    """
    alike = c.rule_key == like.rule_key, c.priority == like.priority, like.gravity <= _GRAVITY
    sent = c.outcome == Delivery.SENT, c.tried_at.between(now(-seconds), now())
    query = select(c.tried_at).where(*alike, *sent).distinct()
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
