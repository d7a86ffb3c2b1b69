"""Leases on the rows that API processes work off in the background."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, Select, Table, or_, select, true, update

from thali.store.dialects import now


class Backlog:
    """Its table has `due_at`, `leased_until`, `attempts` and `fault`."""

    def __init__(self, table: Table, condition: ColumnElement[bool] | None = None) -> None:
        self._table, self._c = table, table.c
        [self._key] = table.primary_key.columns
        is_free = or_(self._c.leased_until.is_(None), self._c.leased_until <= now())
        own = true() if condition is None else condition
        self._due: Select[int] = select(self._key).where(self._c.due_at <= now(), is_free, own)
        self._any_due = self._due.limit(1)

    def has_due(self, connection: Connection) -> bool:
        return connection.scalar(self._any_due) is not None

    def claim(
        self, connection: Connection, most: int, seconds: float, held: Collection[int] = ()
    ) -> list[int]:
        """What has failed before goes last. Attempts count here, so that a crash counts too."""
        due = self._due.where(self._key.not_in(held))
        due = due.order_by(self._c.attempts, self._c.due_at).limit(most)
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
