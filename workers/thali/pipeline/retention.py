"""Erases complaints that have been kept for as long as the operator allows."""

from contextlib import suppress

from sqlalchemy import select

from thali.errors import Erased
from thali.pipeline import amend
from thali.store.dialects import now
from thali.store.keys import Caller
from thali.store.scope import EVERYWHERE
from thali.store.store import Store
from thali_schema.db.tables import complaints
from thali_schema.words import Role

c = complaints.c
_CALLER = Caller("retention", Role.ADMIN, EVERYWHERE)
_CHUNK = 100
_DAY_SECONDS = 86_400


class Retention:
    def __init__(self, store: Store, days: float) -> None:
        self._store = store
        self._seconds = min(days, 100 * 365) * _DAY_SECONDS
        self._done_to = 0  # keys rise with time, so the tombstones are passed over only once

    def erase_some(self) -> bool:
        """Say whether more may be due."""
        due = (c.received_at < now(-self._seconds)).label("due")
        oldest = select(c.key, c.id, due).where(c.key > self._done_to, ~c.erased).order_by(c.key)
        with self._store.read() as connection:
            rows = connection.execute(oldest.limit(_CHUNK)).all()
        for row in rows:
            if not row.due:
                return False
            with suppress(Erased):  # by another worker
                amend.erase(self._store, _CALLER, row.id)
            self._done_to = row.key
        return len(rows) == _CHUNK
