"""The incidents in which one of the month's complaints counts."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, select

from thali.store.scope import Scope
from thali.triage.incidents import listing, records
from thali.triage.incidents.recount import COUNTS_FOR
from thali_schema.db.tables import complaints, incident_reports, incident_shares, incidents
from thali_schema.reports import IncidentCounts, ListedIncident
from thali_schema.words import Progress

s = incident_shares.c
MOST_LISTED = 50


class Found(NamedTuple):
    key: int
    severity: int
    progress: int  # its rank
    complaints: int


def load(
    connection: Connection, wanted: ColumnElement[bool], area: Scope
) -> dict[str, list[Found]]:
    """By kind. With several blocks in view, it has got only as far as the last of them."""
    progress = func.min(case({each.value: each.rank for each in Progress}, value=s.progress))
    listed = (
        select(s.incident_key, progress.label("progress"))
        .where(s.urgency.is_not(None), area.condition(incident_shares))
        .group_by(s.incident_key)
        .subquery()
    )
    by = (incidents.c.key, incidents.c.severity, listed.c.progress)
    found = {}
    for kind, counts in COUNTS_FOR.items():
        query = (
            select(*by, func.count())
            .join_from(listed, incidents, incidents.c.key == listed.c.incident_key)
            .join(incident_reports, records.link_of(kind) == incidents.c.key)
            .join(complaints)
            .where(incidents.c.kind == kind, counts, wanted)
        )
        found[kind] = list(map(Found._make, connection.execute(query.group_by(*by))))
    return found


def count(found: list[Found]) -> IncidentCounts:
    stages = {each.value: sum(one.progress == each.rank for one in found) for each in Progress}
    return IncidentCounts(incidents=len(found), **stages)


def gravest(connection: Connection, found: list[Found], area: Scope) -> list[ListedIncident]:
    ranked = sorted(found, key=lambda each: (-each.severity, -each.complaints, each.key))
    sizes = {each.key: each.complaints for each in ranked[:MOST_LISTED]}
    return [
        ListedIncident(
            **incident.model_dump(exclude={"schools"}),
            schools=[name for each in incident.schools if (name := each.name or each.id)],
            complaints=sizes[key],
        )
        for key, incident in listing.describe(connection, area, list(sizes), whole=False).items()
    ]
