"""Incidents as a key sees them: its own districts' complaints, schools and progress."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, and_, func, or_, select, tuple_

from thali.domain.errors import NotFound
from thali.domain.text import fold
from thali.store.dialects import among_keys
from thali.store.scope import Scope
from thali.triage.incidents import kitchens, records
from thali.triage.incidents.kitchens import Naming
from thali.triage.incidents.records import Record, Share
from thali.triage.incidents.recount import COUNTS_FOR
from thali_schema.db.tables import complaints, incident_reports, incident_shares, incidents
from thali_schema.incidents import Incident, IncidentFilter
from thali_schema.words import LEVELS, Progress

i, s, r = incidents.c, incident_shares.c, incident_reports.c
_PAGE_INCIDENTS = 200
_UNKNOWN = "no incident has this ID"


class _Source(NamedTuple):
    """A school and kitchen that reported, as stored and as they were written."""

    state: str | None
    district: str | None
    kitchen: str | None
    written_state: str | None
    written_district: str | None
    written_school: str | None
    written_kitchen: str | None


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


def _listed(scope: Scope, wanted: IncidentFilter) -> Select[Any]:
    """Each incident once, by the most urgent of its shares."""
    scopes, other = (scope, Scope(wanted.state, wanted.district)), incident_shares.alias()
    more_urgent = select(other.c.incident_key).where(
        other.c.incident_key == s.incident_key,
        *(each.condition(other) for each in scopes),
        tuple_(other.c.urgency, other.c.state, other.c.district)
        > tuple_(s.urgency, s.state, s.district),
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
    query = _listed(scope, wanted).offset(skip).limit(limit)
    if only_open:
        query = query.where(s.urgency > 0)
    if wanted.until:
        query = query.join(incidents).where(i.last_day <= wanted.until)
    return list(connection.scalars(query))


def page_of_days(
    connection: Connection, scope: Scope, wanted: IncidentFilter
) -> tuple[list[int], date | None]:
    """The incidents of whole days up to `until`, and the day on which the next page ends."""
    query = _listed(scope, wanted).join(incidents).where(i.last_day <= (wanted.until or date.max))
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


def describe(
    connection: Connection, scope: Scope, keys: Sequence[int], *, whole: bool = True
) -> dict[int, Incident]:
    """Only a `whole` one has its complaints' IDs and its kitchen's other schools."""
    # The shares first: then a version never vouches for something newer than what is shown.
    shares, found = records.shares(connection, keys), records.load(connection, keys)
    sources: defaultdict[int, list[_Source]] = defaultdict(list)
    for kind in {record.kind for record in found.values()}:
        for key, *source in connection.execute(_sources(connection, kind), {"keys": keys}):
            sources[key].append(_Source(*source))
    described = {
        key: _incident(found[key], shares[key], sources[key], scope)
        for key in keys
        if key in found and any(scope.holds(each.state, each.district) for each in shares[key])
    }
    if whole:
        _complete(connection, scope, described, sources)
    return described


def _complete(
    connection: Connection,
    scope: Scope,
    found: Mapping[int, Incident],
    sources: Mapping[int, list[_Source]],
) -> None:
    for kind in {incident.kind for incident in found.values()}:
        for key, complaint_id in connection.execute(_ids(connection, kind, scope), {"keys": found}):
            found[key].complaint_ids.append(complaint_id)
    outbreaks = [key for key, incident in found.items() if incident.kind == "outbreak"]
    codes = {key: {each.kitchen for each in sources[key] if each.kitchen} for key in outbreaks}
    histories = kitchens.of_kitchens(connection, set().union(*codes.values()))
    for key in outbreaks:
        incident = found[key]
        served = (
            school
            for code in codes[key]
            for school in _served(code, incident.last_day, histories[code], sources[key], scope)
        )
        incident.school_ids = _distinct([*incident.school_ids, *sorted(served)])


def _sources(connection: Connection, kind: str) -> Select[*tuple[Any, ...]]:
    link = records.link_of(kind)
    place = (r.state, r.district, r.kitchen_id)
    first = (
        select(link.label("incident_key"), *place, func.min(r.complaint_key).label("first"))
        .where(among_keys(connection.dialect.name, link), COUNTS_FOR[kind])
        .group_by(link, *place, r.school_id, r.named_kitchen)
        .subquery()
    )
    names = ("state", "district", "school_id", "kitchen_id")
    written = (complaints.c.metadata[name].as_string() for name in names)
    query = select(*list(first.c)[:-1], *written).join(
        complaints, complaints.c.key == first.c.first
    )
    return query.order_by(first.c.first)


def _ids(connection: Connection, kind: str, scope: Scope) -> Select[int, str]:
    link = records.link_of(kind)
    query = members(kind, scope).with_only_columns(link, complaints.c.id)
    query = query.select_from(incident_reports.join(complaints))
    return query.where(among_keys(connection.dialect.name, link)).order_by(r.day, r.complaint_key)


def _served(
    kitchen: str,
    day: date,
    schools: Iterable[Sequence[Naming]],
    sources: Collection[_Source],
    scope: Scope,
) -> Iterator[str]:
    """The schools in the scope that the kitchen of these sources served on that day."""
    places = {(each.state, each.district): each for each in sources}.values()
    for namings in schools:
        for school in {(each.state, each.district): each for each in namings}.values():
            if (
                scope.holds(school.state, school.district)
                and any(kitchens.may_share(kitchen, school, place) for place in places)
                and kitchens.on_day(namings, day, school) == kitchen
            ):
                yield school.school_id


def _incident(
    record: Record, shares: list[Share], sources: list[_Source], scope: Scope
) -> Incident:
    own = [share for share in shares if scope.holds(share.state, share.district)]
    # With several districts in view, it has got only as far as the last of them.
    lead = min(own, key=lambda share: (Progress(share.progress).rank, -share.version))
    seen = [each for each in sources if scope.holds(each.state, each.district)]
    reporting = _distinct(each.written_school for each in seen)
    named = (each.written_kitchen or each.kitchen for each in seen if each.kitchen)
    return Incident(
        id=record.id,
        kind=record.kind,
        severity=LEVELS[record.severity],
        progress=lead.progress,
        reopened=any(share.reopened for share in own),
        owner=lead.owner,
        closed_at=lead.closed_at,
        outcome=lead.outcome,
        version=max(share.version for share in own),
        kitchen_id=next(named, None),
        school_ids=reporting,
        reporting_school_ids=reporting,
        complaint_ids=[],
        reports=record.reports,
        complaints_elsewhere=sum(share.complaints for share in shares if share not in own),
        open_complaints=sum(share.open_complaints for share in own),
        days_without_meal=record.days_without_meal,
        state=next(iter(_distinct(each.written_state or each.state for each in seen)), None),
        districts=_distinct(each.written_district or each.district for each in seen),
        first_day=record.first_day,
        last_day=record.last_day,
    )


def _distinct(names: Iterable[str | None]) -> list[str]:
    """Each name once, as it was first written."""
    found: dict[str | None, str] = {}
    for name in filter(None, names):
        found.setdefault(fold(name), name)
    return list(found.values())
