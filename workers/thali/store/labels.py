"""Which complaints there are to learn from, and to compare models on."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from thali.store.dialects import AnyRow
from thali_schema.db.tables import complaints

c = complaints.c
_FACTS = select(c.key, c.id, c.label, c.received_at)


def labelled(connection: Connection) -> Sequence[AnyRow]:
    return connection.execute(_FACTS.where(c.label.is_not(None)).order_by(c.key)).all()


def newest_unlabelled(connection: Connection, limit: int) -> Sequence[AnyRow]:
    query = _FACTS.where(c.label.is_(None), ~c.erased).order_by(c.key.desc()).limit(limit)
    return connection.execute(query).all()
