"""Erases complaints once they are `retention_days` old. Fusion workers run it."""

from contextlib import suppress

from thali.domain.errors import Erased
from thali.pipeline import amend
from thali.store import complaints
from thali.store.keys import Caller
from thali.store.scope import EVERYWHERE
from thali.store.store import Store
from thali_schema.words import Role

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
        with self._store.read() as connection:
            due = complaints.expired(connection, self._seconds, self._done_to, _CHUNK)
        for key, complaint_id in due.items():
            with suppress(Erased):  # by another worker
                amend.erase(self._store, _CALLER, complaint_id)
            self._done_to = key
        return len(due) == _CHUNK
