"""Heartbeats. A solo Celery worker answers no ping while it is busy, so it signs in here."""

from sqlalchemy import Connection, delete, func, or_, select

from thali.store.dialects import now, upsert
from thali_schema.db.tables import workers
from thali_schema.words import Pool

c = workers.c
_SILENCE_SECONDS = 15
_FORGET_SECONDS = 24 * 3600


def beat(connection: Connection, name: str, pool: Pool, device: str) -> None:
    insert = upsert(connection.dialect.name, workers).values(
        name=name, pool=pool.value, device=device, seen_at=now()
    )
    connection.execute(
        insert.on_conflict_do_update(index_elements=[c.name], set_={"seen_at": now()})
    )


def leave(connection: Connection, name: str) -> None:
    connection.execute(
        delete(workers).where(or_(c.name == name, c.seen_at < now(-_FORGET_SECONDS)))
    )


def count_live(connection: Connection) -> dict[Pool, int]:
    query = select(c.pool, func.count()).where(c.seen_at > now(-_SILENCE_SECONDS)).group_by(c.pool)
    return {Pool(pool): count for pool, count in connection.execute(query)}
