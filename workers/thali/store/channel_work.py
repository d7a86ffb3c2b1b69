"""Leases on the rows that channels work off in the background: downloads and chats."""

import hashlib
from collections import Counter
from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, Select, Table, func, or_, select, true, update

from thali.store.dialects import now, upsert
from thali_schema.db.tables import chats, deliveries, downloads


class Backlog:
    def __init__(self, table: Table, condition: ColumnElement[bool] | None = None) -> None:
        self._table, self._c = table, table.c
        [self._key] = table.primary_key.columns
        self._condition = true() if condition is None else condition

    def _due(self) -> Select[int]:
        is_free = or_(self._c.leased_until.is_(None), self._c.leased_until <= now())
        return select(self._key).where(self._c.due_at <= now(), is_free, self._condition)

    def has_due(self, connection: Connection) -> bool:
        return connection.scalar(self._due().limit(1)) is not None

    def claim(self, connection: Connection, most: int, seconds: float) -> list[int]:
        """What has failed before goes last. Attempts count here, so that a crash counts too."""
        due = self._due().order_by(self._c.attempts, self._c.due_at).limit(most)
        keys = list(connection.scalars(due.with_for_update(skip_locked=True)))
        claimed = update(self._table).where(self._key.in_(keys))
        connection.execute(claimed.values(leased_until=now(seconds), attempts=self._c.attempts + 1))
        return keys

    def renew(self, connection: Connection, keys: Collection[int], seconds: float) -> None:
        held = select(self._key).where(self._key.in_(keys), self._c.leased_until.is_not(None))
        unlocked = self._key.in_(held.with_for_update(skip_locked=True))
        connection.execute(update(self._table).where(unlocked).values(leased_until=now(seconds)))

    def put_off(
        self, connection: Connection, key: int, seconds: float, fault: str | None = None
    ) -> None:
        """`fault` is for the operator: a cause, "; " and its cure."""
        later = update(self._table).where(self._key == key)
        connection.execute(later.values(due_at=now(seconds), leased_until=None, fault=fault))


def faults(connection: Connection) -> Counter[str]:
    found: Counter[str] = Counter()
    for c in (downloads.c, chats.c):
        query = select(c.fault, func.count()).where(c.due_at.is_not(None), c.fault.is_not(None))
        for fault, count in connection.execute(query.group_by(c.fault)):
            found[fault] += count
    return found


def digest_of(own_id: str) -> str:
    """WhatsApp's IDs hold the sender's number, so only this is kept of them."""
    return hashlib.sha256(own_id.encode(errors="replace")).hexdigest()[:32]


def is_first_delivery(connection: Connection, digest: str) -> bool:
    """A second delivery waits here until the first is committed or undone."""
    new = upsert(connection.dialect.name, deliveries).values(digest=digest).on_conflict_do_nothing()
    return connection.scalar(new.returning(deliveries.c.digest)) is not None
