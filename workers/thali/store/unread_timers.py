"""Timers on urgent words and voice notes, so that a dead worker silences nothing."""

from collections.abc import Collection

from sqlalchemy import Connection, Executable, bindparam, delete, select

from thali.store.dialects import among_keys, now, prepared, upsert
from thali_schema.db.tables import alert_rules, complaints, unread_timers
from thali_schema.words import Pool

c = unread_timers.c
# A note takes far longer than a text, and the first one waits for its model.
SECONDS = {Pool.TEXT: 60, Pool.AUDIO: 600}
# One that lies further ahead was set before the clock stepped back.
_HAS_RUN_OUT = ~c.due_at.between(now(), now(2 * max(SECONDS.values())))
_DUE = select(c.complaint_key).where(_HAS_RUN_OUT).order_by(c.due_at).limit(200)


@prepared
def _start(dialect: str) -> Executable:
    k = complaints.c
    new = select(k.key, bindparam("of_pool", type_=c.pool.type), now(bindparam("seconds")))
    new = new.where(among_keys(dialect, k.key), ~k.is_archive, select(alert_rules.c.key).exists())
    return upsert(dialect, unread_timers).from_select(list(c), new).on_conflict_do_nothing()


def start(connection: Connection, pool: Pool, keys: Collection[int]) -> None:
    """One that is running already goes on."""
    if keys:
        values = {"keys": keys, "of_pool": pool, "seconds": SECONDS[pool]}
        connection.execute(_start(connection), values)


def stop(connection: Connection, pool: Pool, keys: Collection[int]) -> None:
    if keys:
        connection.execute(delete(unread_timers).where(c.complaint_key.in_(keys), c.pool == pool))


def due(connection: Connection) -> set[int]:
    return set(connection.scalars(_DUE))


def take_due(connection: Connection, keys: Collection[int]) -> list[tuple[int, Pool]]:
    """The caller holds these complaints' locks."""
    rung = delete(unread_timers).where(c.complaint_key.in_(keys), _HAS_RUN_OUT)
    rows = connection.execute(rung.returning(c.complaint_key, c.pool))
    return [(key, Pool(pool)) for key, pool in rows]
