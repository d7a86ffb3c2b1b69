"""The trail of labels, edits, erasures and promotions."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, insert, select

from thali.store.dialects import now
from thali_schema.db.tables import audit


class Entry(NamedTuple):
    key: int
    at: datetime
    actor: str
    action: str
    subject: str
    detail: str | None


def record(
    connection: Connection, actor: str, action: str, subject: str, detail: str | None = None
) -> int:
    """Gives the entry's key. `detail` outlives erasure, so it holds none of a complaint's words."""
    values = {"actor": actor, "action": action, "subject": subject, "detail": detail}
    entry = insert(audit).values(at=now(), **values).returning(audit.c.key)
    key: int = connection.execute(entry).scalar_one()
    return key


def page(
    connection: Connection,
    after: int,
    limit: int,
    subject: str | None = None,
    since: datetime | None = None,
) -> list[Entry]:
    """Oldest first, from the entry that follows the key `after`."""
    query = select(audit).where(audit.c.key > after)
    if subject is not None:
        query = query.where(audit.c.subject == subject)
    if since is not None:
        query = query.where(audit.c.at >= since)
    return [Entry(*row) for row in connection.execute(query.order_by(audit.c.key).limit(limit))]


def last_detail(connection: Connection, action: str, subject: str) -> str | None:
    query = select(audit.c.detail).where(audit.c.subject == subject, audit.c.action == action)
    detail: str | None = connection.scalar(query.order_by(audit.c.key.desc()).limit(1))
    return detail
