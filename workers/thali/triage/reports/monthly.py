"""Puts a month's report together, for a place that the key may see."""

from collections.abc import Sequence
from operator import attrgetter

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
from thali.triage.daily_counts import COUNTS
from thali.triage.reports import groups, incidents, sources
from thali.triage.reports.groups import Group
from thali_schema.reports import Figures, PlaceFigures, Report, ReportRequest


def build(store: Store, scope: Scope, wanted: ReportRequest) -> Report:
    with store.snapshot() as connection:
        as_of = connection.execute(select(now())).scalar_one()
        month = last_whole_month(as_of) if wanted.month == "last" else wanted.month
        start, end = month_span(month)
        if start > as_of:
            raise BadInput("this month has not begun", "month")
        area = _area(connection, scope, wanted)
        own = and_(area.condition(), reported_in(month))
        stored = groups.split(groups.load(connection, own, start), attrgetter("erased"))
        found = stored[False]
        by_level = groups.split(found, attrgetter("level_name"))
        levels = {level: by_level[level] for level in COUNTS}
        by_kind = incidents.load(connection, own, area)
        every_incident = [each for of_kind in by_kind.values() for each in of_kind]
        return Report(
            month=month,
            **dict(zip(TIERS, area.names, strict=True)),
            as_of=as_of,
            is_whole=end <= as_of,
            total=Figures(**groups.figures(found)),
            erased=sum(each.size for each in stored[True]),
            levels={level: Figures(**groups.figures(its)) for level, its in levels.items()},
            days=groups.by_day(levels, start, end),
            districts=_places(connection, found, TIERS[:2]),
            blocks=_places(connection, found, TIERS),
            violations=groups.by_violation(found),
            outcomes=groups.by_outcome(levels),
            overdue=groups.overdue(found),
            earlier_overdue=groups.overdue_before(connection, area.condition(), start),
            incidents={kind: incidents.count(its) for kind, its in by_kind.items()},
            gravest_incidents=incidents.gravest(connection, every_incident, area),
            kitchens=sources.rank_kitchens(connection, own),
            schools=sources.rank_schools(connection, own),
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


def _places(connection: Connection, found: list[Group], tiers: Sequence[str]) -> list[PlaceFigures]:
    """In the order of their names. What has none comes last in its state or district."""
    by_place = groups.split(found, attrgetter(*tiers))
    first = {names: min(each.first_key for each in own) for names, own in by_place.items()}
    shown = groups.shown_places(connection, first.values())
    rows = []
    for names in sorted(by_place, key=lambda names: [(not each, each or "") for each in names]):
        place = zip(tiers, names, shown[first[names]], strict=False)
        spelt = dict.fromkeys(TIERS) | {tier: name and spelling for tier, name, spelling in place}
        rows.append(PlaceFigures(**spelt, **groups.figures(by_place[names])))
    return rows
