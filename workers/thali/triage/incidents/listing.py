"""Finds the incidents that a key may see, and their complaints."""

from datetime import date
from typing import Any

from sqlalchemy import Connection, Select, and_, func, or_, select, tuple_

from thali.domain.errors import NotFound
from thali.store import directory
from thali.store.scope import Scope
from thali.triage.incidents import records
from thali.triage.incidents.describing import describe
from thali.triage.incidents.recount import COUNTS_FOR
from thali_schema.db.tables import incident_reports, incident_shares, incidents
from thali_schema.incidents import Incident, IncidentFilter

__all__ = [
    "describe",
    "find",
    "gravest_members",
    "in_open_outbreaks",
    "members",
    "most_urgent",
    "of_complaint",
    "one",
    "page_of_days",
]

i, s, r = incidents.c, incident_shares.c, incident_reports.c
_PAGE_INCIDENTS = 200
_UNKNOWN = "no incident has this ID"


def find(connection: Connection, incident_id: str, scope: Scope) -> int:
    """Its key, or that of the one that it was merged into."""
    key = select(func.coalesce(i.merged_into, i.key)).where(i.id == incident_id).scalar_subquery()
    own = select(s.incident_key).where(s.incident_key == key, scope.condition(incident_shares))
    found: int | None = connection.scalar(own.limit(1))
    if found is None:
        raise NotFound(_UNKNOWN, "id")
    return found


def one(connection: Connection, incident_id: str, scope: Scope) -> tuple[int, Incident]:
    key = find(connection, incident_id, scope)
    if found := describe(connection, scope, [key]):
        return key, found[key]
    raise NotFound(_UNKNOWN, "id")  # its last complaint went just now


def _listed(connection: Connection, scope: Scope, wanted: IncidentFilter) -> Select[Any]:
    """Each incident once, by the most urgent of its shares."""
    wanted = directory.resolved(connection, wanted, scope)
    scopes = scope, Scope(wanted.state, wanted.district, wanted.block)
    other = incident_shares.alias()
    more_urgent = select(other.c.incident_key).where(
        other.c.incident_key == s.incident_key,
        *(each.condition(other) for each in scopes),
        tuple_(other.c.urgency, other.c.state, other.c.district, other.c.block)
        > tuple_(s.urgency, s.state, s.district, s.block),
    )
    query = select(s.incident_key).where(s.urgency.is_not(None), ~more_urgent.exists())
    query = query.where(*(each.condition(incident_shares) for each in scopes))
    if wanted.progress:
        query = query.where(s.progress == wanted.progress)
    return query.order_by(s.urgency.desc(), s.news_at.desc(), s.incident_key.desc())


def most_urgent(
    connection: Connection,
    scope: Scope,
    wanted: IncidentFilter,
    limit: int,
    skip: int = 0,
    *,
    only_open: bool = False,
) -> list[int]:
    query = _listed(connection, scope, wanted).offset(skip).limit(limit)
    if only_open:
        query = query.where(s.urgency > 0)
    if wanted.until:
        query = query.join(incidents).where(i.last_day <= wanted.until)
    return list(connection.scalars(query))


def page_of_days(
    connection: Connection, scope: Scope, wanted: IncidentFilter
) -> tuple[list[int], date | None]:
    """The incidents of whole days up to `until`, and the day on which the next page ends."""
    query = (
        _listed(connection, scope, wanted)
        .join(incidents)
        .where(i.last_day <= (wanted.until or date.max))
    )
    days = query.with_only_columns(i.last_day).order_by(None).order_by(i.last_day.desc()).limit(1)
    if (first := connection.scalar(days.offset(_PAGE_INCIDENTS - 1))) is None:
        return list(connection.scalars(query)), None
    earlier = connection.scalar(days.where(i.last_day < first))
    return list(connection.scalars(query.where(i.last_day >= first))), earlier


def of_complaint(connection: Connection, key: int) -> list[int]:
    """The listed incidents in which the complaint counts."""
    counts = (
        and_(records.link_of(kind) == s.incident_key, each) for kind, each in COUNTS_FOR.items()
    )
    query = select(s.incident_key).join(incident_reports, or_(*counts)).distinct()
    return list(connection.scalars(query.where(r.complaint_key == key, s.urgency.is_not(None))))


def members(kind: str, scope: Scope) -> Select[Any]:
    """The keys of the complaints that count, for the caller to narrow by `records.link_of`."""
    return select(r.complaint_key).where(COUNTS_FOR[kind], scope.condition(incident_reports))


def in_open_outbreaks(connection: Connection, no_meals_key: int, scope: Scope) -> set[int]:
    query = members("outbreak", scope).join(incident_shares, s.incident_key == r.outbreak_key)
    is_open = and_(s.urgency > 0, scope.condition(incident_shares))
    return set(connection.scalars(query.where(r.no_meals_key == no_meals_key, is_open)))


def gravest_members(
    connection: Connection, key: int, kind: str, scope: Scope, limit: int | None
) -> list[int]:
    """Open ones first, then by level, then the newest. Those that no longer count come last."""
    own = select(r.complaint_key).where(records.link_of(kind) == key)
    order = (COUNTS_FOR[kind], r.is_open, r.level, r.complaint_key)
    query = own.where(scope.condition(incident_reports)).order_by(*(by.desc() for by in order))
    return list(connection.scalars(query.limit(limit)))
