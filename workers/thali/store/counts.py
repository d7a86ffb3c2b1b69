"""The numbers behind status, metrics and back-pressure."""

from sqlalchemy import Connection, and_, func, literal_column, or_, select, text

from thali.store import models
from thali.store.dialects import now
from thali.store.jobs import Priority, is_pending
from thali.store.scope import EVERYWHERE, Scope
from thali_schema.db.tables import OPEN_AND_UNPLACED, complaints, jobs
from thali_schema.words import LEVELS, Pool, Severity

c = jobs.c


def count_unfinished(connection: Connection, last: Priority, most: int) -> int:
    """Complaints of this priority or a better one that await a fusion. It stops at `most`."""
    better = c.priority.in_([literal_column(str(int(p))) for p in Priority if p <= last])
    found = select(c.pool).where(is_pending(), better, c.pool == Pool.FUSION.value).limit(most)
    return connection.execute(select(func.count()).select_from(found.subquery())).scalar_one()


def backlogs(
    connection: Connection, last: Priority = Priority.RESCORE
) -> dict[Pool, tuple[int, float]]:
    """Each busy pool's count and longest wait. A fusion that awaits its parts is no backlog."""
    ready = or_(
        c.pool != Pool.FUSION.value, c.due_at <= now(), c.token.is_not(None), c.queued_at > now()
    )
    waiting = and_(is_pending(), ready, c.priority <= int(last))
    query = select(c.pool, func.count(), func.min(c.queued_at), now()).where(waiting)
    return {
        Pool(pool): (count, max(0.0, (clock - oldest).total_seconds()))
        for pool, count, oldest, clock in connection.execute(query.group_by(c.pool))
    }


def failed(connection: Connection) -> dict[Pool, int]:
    query = select(c.pool, func.count()).where(c.state == literal_column("'failed'"))
    return {Pool(pool): count for pool, count in connection.execute(query.group_by(c.pool))}


def by_severity(connection: Connection) -> dict[tuple[Severity | None, bool], int]:
    """Scored complaints by their newest result's severity and need of review. Reads them all."""
    kinds = (complaints.c.severity, complaints.c.needs_review)
    query = select(*kinds, func.count()).where(complaints.c.revision > 0, ~complaints.c.erased)
    return {
        (None if rank is None else LEVELS[rank], bool(review)): count
        for rank, review, count in connection.execute(query.group_by(*kinds))
    }


def rescoring(connection: Connection) -> int:
    """Complaints that are queued for a new model, and those that will be."""
    queued = select(func.count(c.complaint_key.distinct()))
    count = connection.scalar(queued.where(is_pending(), c.priority == int(Priority.RESCORE))) or 0
    if (last_key := models.rescored_to(connection)) is not None:
        count += connection.scalar(select(func.count()).where(complaints.c.key > last_key)) or 0
    return count


def unplaced(connection: Connection, scope: Scope = EVERYWHERE) -> int:
    """Those that are not closed."""
    query = select(func.count()).select_from(complaints).where(text(OPEN_AND_UNPLACED))
    return connection.scalar(query.where(scope.condition())) or 0
