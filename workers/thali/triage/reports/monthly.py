"""Puts a month's report together, for a place that the key may see."""

from collections.abc import Sequence

from sqlalchemy import Connection, and_, select

from thali.domain.days import last_whole_month, month_span
from thali.domain.errors import BadInput, OutOfScope
from thali.domain.places.area import TIERS
from thali.domain.text import fold
from thali.store import complaints, directory, lookups
from thali.store.complaint_lists import reported_in
from thali.store.dialects import now
from thali.store.scope import Scope
from thali.store.store import Store
from thali.triage.reports import cases, figures, incidents, sources
from thali.triage.reports.cases import Cases
from thali_schema.reports import PlaceFigures, Report, ReportRequest


def build(store: Store, scope: Scope, wanted: ReportRequest) -> Report:
    with store.snapshot() as connection:
        as_of = connection.execute(select(now())).scalar_one()
        month = last_whole_month(as_of) if wanted.month == "last" else wanted.month
        start, end = month_span(month)
        if start > as_of:
            raise BadInput("this month has not begun", "month")
        area = _area(connection, scope, wanted)
        own = and_(area.condition(), reported_in(month))
        found = cases.load(connection, own, start)
        total = figures.total(found)
        by_kind = incidents.load(connection, own, area)
        every_incident = [each for of_kind in by_kind.values() for each in of_kind]
        return Report(
            month=month,
            **dict(zip(TIERS, area.names, strict=True)),
            as_of=as_of,
            is_whole=end <= as_of,
            total=total,
            erased=found.erased,
            levels=figures.by_level(found),
            days=figures.by_day(found, start, end),
            districts=_places(connection, found, TIERS[:2]),
            blocks=_places(connection, found, TIERS),
            violations=figures.by_violation(found),
            outcomes=figures.by_outcome(found),
            overdue=figures.overdue(found),
            earlier_overdue=cases.overdue_before(connection, area.condition(), start),
            incidents={kind: incidents.count(its) for kind, its in by_kind.items()},
            gravest_incidents=incidents.gravest(connection, every_incident, area),
            kitchens=sources.rank_kitchens(connection, own, total),
            schools=sources.rank_schools(connection, own, total),
        )


def _area(connection: Connection, scope: Scope, wanted: ReportRequest) -> Scope:
    """A slip is refused, since a report of noughts would pass for a quiet month."""
    named = directory.resolved(connection, wanted, scope)
    area = Scope(*(getattr(named, tier) or getattr(scope, tier) for tier in TIERS))
    if not scope.holds(*area.folded.values()):
        raise OutOfScope("this place is outside your key's")
    if area == scope:
        return area
    if area.ambiguity():
        raise BadInput("more than one district has this name: give its state too", "district")
    if area.block and not area.district:
        raise BadInput("a block needs its district", "block")
    tier = [tier for tier in TIERS if getattr(area, tier)][-1]
    known = (fold(getattr(each, tier)) for each in lookups.places(connection, tier, area))
    if area.folded[tier] not in known and not complaints.keys_after(connection, 0, 1, area):
        raise BadInput("no such place is known: check its spelling", tier)
    return area


def _places(connection: Connection, found: Cases, tiers: Sequence[str]) -> list[PlaceFigures]:
    by_first = figures.by_place(found, tiers)
    shown = cases.shown_places(connection, list(by_first))
    return [
        PlaceFigures(**its | {tier: its.get(tier) and getattr(shown[key], tier) for tier in TIERS})
        for key, its in by_first.items()
    ]
