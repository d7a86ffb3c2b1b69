"""The rules that say who is alerted. A rule's address and secret are never shown or logged."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from sqlalchemy import ColumnElement, Connection, delete, func, select, true, update

from thali.domain.errors import Conflict
from thali.domain.places.area import same_block
from thali.store.backlog import Backlog
from thali.store.dialects import now, upsert
from thali.store.scope import Scope
from thali_schema.db.tables import alert_rules, alerts

c = alert_rules.c
BACKLOG = Backlog(alert_rules, c.key.in_(select(alerts.c.rule_key).where(alerts.c.due_at <= now())))
_OWN = ("name", "url", "secret", "least", "after_seconds", "language")
_LOWEST = select(func.min(c.least))
# Its alerts say when a rule is due. A time of today could lie ahead after a step of the clock.
_ALWAYS = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Rule:
    name: str
    url: str = field(repr=False)
    secret: str | None = field(repr=False)  # a webhook has one
    least: int  # the rank of a level
    after_seconds: int  # above 0, it fires only if nobody has acknowledged by then
    language: str
    scope: Scope
    key: int = 0

    @property
    def is_webhook(self) -> bool:
        return self.secret is not None

    @cached_property
    def area(self) -> tuple[str | None, ...]:
        return tuple(self.scope.folded.values())

    def covers(self, state: str | None, district: str | None, block: str | None) -> bool:
        """Blocks go by their sound, since a later key or school list may respell one."""
        own_state, own_district, own_block = self.area
        return (
            own_state in (None, state)
            and own_district in (None, district)
            and (own_block is None or bool(block and same_block(own_block, block)))
        )


def add(connection: Connection, rule: Rule) -> None:
    values = {name: getattr(rule, name) for name in _OWN}
    place = dict(zip(("state", "district", "block"), rule.scope.names, strict=True))
    new = upsert(connection.dialect.name, alert_rules)
    new = new.values(due_at=_ALWAYS, attempts=0, **values, **place).on_conflict_do_nothing()
    if connection.scalar(new.returning(c.key)) is None:
        raise Conflict("a rule of this name exists: choose another name, or remove it", "name")


def _found(connection: Connection, condition: ColumnElement[bool]) -> list[Rule]:
    rows = connection.execute(select(alert_rules).where(condition).order_by(c.key))
    return [
        Rule(
            **{name: getattr(row, name) for name in ("key", *_OWN)},
            scope=Scope(row.state, row.district, row.block),
        )
        for row in rows
    ]


def every(connection: Connection) -> list[Rule]:
    return _found(connection, true())


def find(connection: Connection, key: int) -> Rule | None:
    return next(iter(_found(connection, c.key == key)), None)


def lowest_level(connection: Connection) -> int | None:
    """None if there is no rule."""
    lowest: int | None = connection.scalar(_LOWEST)
    return lowest


def release(connection: Connection, key: int) -> None:
    """Ends its lease."""
    free = update(alert_rules).values(due_at=_ALWAYS, leased_until=None, fault=None)
    connection.execute(free.where(c.key == key))


def remove(connection: Connection, rule: Rule) -> None:
    """What it has delivered stays in the trails."""
    connection.execute(delete(alert_rules).where(c.key == rule.key))
    own = alerts.c.rule_key == rule.key
    connection.execute(delete(alerts).where(own, alerts.c.due_at.is_not(None)))
    connection.execute(update(alerts).where(own).values(rule_key=None))
