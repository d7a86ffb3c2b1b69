"""Complaints that are waiting to be scored."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Date, Interval, cast, func, literal_column, select

from thali.domain.days import INDIA
from thali.store.jobs import Priority, is_pending
from thali.store.scope import Scope
from thali.triage.case_rule import Band
from thali_schema.db.tables import AWAITS_REVIEW, complaints, jobs

c = complaints.c
# A complaint with no level is in one of these bands, so the queue's indexes find it.
_IN_BANDS = c.band.in_([int(Band.URGENT), int(Band.UNSCORED)])
_AHEAD_OF_UTC = INDIA.utcoffset(None) // timedelta(minutes=1)


class Arrivals(NamedTuple):
    """Complaints that came on one day from one place. A place that is not known is ""."""

    day: date
    state: str
    district: str
    block: str
    size: int
    oldest: datetime


class Backlog(NamedTuple):
    size: int
    oldest: datetime | None


def _day_of_arrival(dialect: str) -> ColumnElement[date]:
    shift: ColumnElement[str] = literal_column(f"'{_AHEAD_OF_UTC} minutes'")
    if dialect == "sqlite":
        return func.date(c.received_at, shift, type_=Date)
    return cast(func.timezone(cast(shift, Interval), c.received_at), Date)


def uncounted(connection: Connection, scope: Scope) -> list[Arrivals]:
    """Those with no revision yet, which are in no daily count."""
    groups = (_day_of_arrival(connection.dialect.name), c.state, c.district, c.block)
    query = (
        select(*groups, func.count(), func.min(c.received_at))
        .where(_IN_BANDS, c.revision == 0, scope.condition())
        .group_by(*groups)
    )
    return [
        Arrivals(day, state or "", district or "", block or "", size, oldest)
        for day, state, district, block, size, oldest in connection.execute(query)
    ]


def backlog(connection: Connection, scope: Scope, arrivals: list[Arrivals]) -> Backlog:
    """The `uncounted` arrivals, and those in the same bands that are only provisional.

    A deadline gives a complaint a revision even if nothing of it has been read.
    """
    unfinished = select(jobs.c.complaint_key).where(
        is_pending(), jobs.c.priority < int(Priority.RESCORE)
    )
    query = select(func.count(), func.min(c.received_at)).where(
        _IN_BANDS,
        literal_column(AWAITS_REVIEW),  # true of the provisional, and its index spares the table
        scope.condition(),
        unfinished.where(jobs.c.complaint_key == c.key).exists(),
    )
    groups: list[Backlog | Arrivals] = [Backlog(*connection.execute(query).one()), *arrivals]
    oldest = min((group.oldest for group in groups if group.oldest), default=None)
    return Backlog(sum(group.size for group in groups), oldest)
