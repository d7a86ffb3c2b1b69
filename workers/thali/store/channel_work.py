"""What the channels share: the deliveries that they have seen, and what holds their work up."""

import hashlib
from collections import Counter

from sqlalchemy import Connection, func, select

from thali.store.dialects import upsert
from thali_schema.db.tables import chats, deliveries, downloads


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
