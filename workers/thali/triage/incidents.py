"""Incidents, worked out when they are asked for, so that they follow every label and erasure."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from sqlalchemy import Connection

from thali.domain.text import fold
from thali.store.scope import Scope
from thali.triage import incident_queries as queries
from thali.triage import incident_rules as rules
from thali.triage.incident_rules import Cluster
from thali.triage.workflow import Progress
from thali_schema.incidents import Incident, IncidentFilter

_DAY = timedelta(days=1)
# A page is whole days: as many as hold this many cases, and never fewer than three.
_PAGE_CASES, _PAGE_DAYS = 1000, 3
# How far before a page its incidents' first complaints are looked for.
_LEAD_UP = timedelta(days=4)
_A_MONTH_AND_A_RUN = timedelta(days=35)
_RECENT = timedelta(days=7)


def find(
    connection: Connection, scope: Scope, wanted: IncidentFilter
) -> tuple[list[Cluster], date | None]:
    """One page of incidents, most pressing first, and the day on which the next page ends."""
    scopes = (scope, Scope(wanted.state, wanted.district))
    last = queries.nth_latest_day(connection, scopes, wanted.until or date.max, 1)
    if last is None:
        return [], None
    cut = queries.nth_latest_day(connection, scopes, last, _PAGE_CASES)
    first = min(cut, last - (_PAGE_DAYS - 1) * _DAY) if cut else date(1990, 1, 1)
    # Read past the page's end too: an incident that goes on there belongs to the later page.
    grave = queries.grave(connection, scopes, first - _LEAD_UP, last + rules.LONGEST_GAP)
    missed = queries.missed_meals(connection, scopes, first, last, _A_MONTH_AND_A_RUN)
    clusters = (*rules.outbreaks(grave, first), *rules.no_meals(missed))
    found = [cluster for cluster in clusters if first <= cluster.last_day <= last]

    def urgency(cluster: Cluster) -> tuple[int, date, int, int]:
        rank = cluster.severity.rank if last - cluster.last_day < _RECENT else 0
        return rank, cluster.last_day, cluster.reports, cluster.keys[0]

    earlier = cut and queries.nth_latest_day(connection, scopes, first - _DAY, 1)
    return sorted(found, key=urgency, reverse=True), earlier


def describe(connection: Connection, scope: Scope, found: Sequence[Cluster]) -> list[Incident]:
    rows = queries.members(connection, [key for cluster in found for key in cluster.keys])
    served = queries.schools_served(connection, scope, {c.kitchen for c in found if c.kitchen})
    return [
        _incident(cluster, members, served[cluster.kitchen or ""])
        for cluster in found
        if (members := [rows[key] for key in cluster.keys if key in rows])
    ]


def _incident(
    cluster: Cluster, members: Sequence[queries.Member], served: Sequence[tuple[str, str | None]]
) -> Incident:
    reporting = _distinct(row.school_id for row in members)
    sharing = (
        school
        for school, state in served
        if None in (state, cluster.state) or state == cluster.state
    )
    kitchens = _distinct([*(row.kitchen_id for row in members), cluster.kitchen])
    return Incident(
        kind=cluster.kind,
        severity=cluster.severity,
        kitchen_id=next(iter(kitchens), None),
        school_ids=_distinct([*reporting, *sorted(sharing)]),
        reporting_school_ids=reporting,
        complaint_ids=[row.id for row in members],
        reports=cluster.reports,
        open_complaints=sum(row.progress != Progress.CLOSED for row in members),
        days_without_meal=cluster.days_without_meal,
        state=next(iter(_distinct(row.state for row in members)), None),
        districts=_distinct(row.district for row in members),
        first_day=cluster.first_day,
        last_day=cluster.last_day,
    )


def _distinct(names: Iterable[str | None]) -> list[str]:
    """Each name once, as it was first written."""
    found: dict[str | None, str] = {}
    for name in filter(None, names):
        found.setdefault(fold(name), name)
    return list(found.values())
