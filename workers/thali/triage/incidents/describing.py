"""Incidents as a key sees them: its own places' complaints, schools and progress."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields

from sqlalchemy import Connection, Executable, Select, func, select

from thali.domain.places.rule import Place
from thali.domain.text import fold
from thali.store.dialects import among_keys
from thali.store.scope import Scope
from thali.triage.incidents import named_schools, records
from thali.triage.incidents.kitchens import code_of
from thali.triage.incidents.records import Record, Share
from thali.triage.incidents.recount import COUNTS_FOR
from thali.triage.incidents.served import Kitchen, Served
from thali_schema.db.tables import complaints, incident_reports
from thali_schema.incidents import Incident, IncidentSchool
from thali_schema.words import LEVELS, Progress

r = incident_reports.c


@dataclass(slots=True)
class _Source:
    """A school and kitchen that reported, as its first report has them, and as they are shown."""

    shown: Place
    complaint_key: int
    state: str | None
    district: str | None
    block: str | None
    is_placed: bool
    school_id: str | None
    school_name: str | None
    village: str | None
    name_key: str | None
    kitchen_id: str | None


def describe(
    connection: Connection, scope: Scope, keys: Sequence[int], *, whole: bool = True
) -> dict[int, Incident]:
    """Only a `whole` one has its complaints' IDs and its kitchen's other schools."""
    # The shares first: then a version never vouches for something newer than what is shown.
    shares, found = records.shares(connection, keys), records.load(connection, keys)
    sources: defaultdict[int, list[_Source]] = defaultdict(list)
    for kind in {record.kind for record in found.values()}:
        for key, place, *source in connection.execute(_sources(connection, kind), {"keys": keys}):
            sources[key].append(_Source(Place(**place or {}), *source))
    described = {
        key: _incident(found[key], shares[key], sources[key], scope)
        for key in keys
        if key in found and any(scope.holds(*each.area) for each in shares[key])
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
    kitchens = {key: _kitchens(sources[key]) for key in found if found[key].kind == "outbreak"}
    served = Served(connection, set().union(*kitchens.values()), scope)
    for key, own in kitchens.items():
        incident = found[key]
        others: dict[str | None, IncidentSchool] = {}
        for school in (each for kitchen in own for each in served.by(kitchen, incident.last_day)):
            others.setdefault(fold(school.id), school)
        for code in incident.school_ids:
            others.pop(fold(code), None)
        incident.schools += sorted(others.values(), key=lambda school: school.id or "")
        incident.school_ids = [school.id for school in incident.schools if school.id]


def _kitchens(sources: Sequence[_Source]) -> set[Kitchen]:
    """An unplaced report must not bring in every other district's kitchen of that number."""
    placed = {each.kitchen_id for each in sources if each.is_placed}
    return {
        Kitchen(each.kitchen_id, each.state, each.district)
        for each in sources
        if each.kitchen_id and (each.is_placed or each.kitchen_id not in placed)
    }


def _sources(connection: Connection, kind: str) -> Executable:
    link = records.link_of(kind)
    own = [r[each.name] for each in fields(_Source)[2:]]
    first = (
        select(link.label("incident_key"), func.min(r.complaint_key).label("first"), *own)
        .where(among_keys(connection.dialect.name, link), COUNTS_FOR[kind])
        .group_by(link, *own, r.named_kitchen)
        .subquery()
    )
    query = select(first.c.incident_key, complaints.c.place, *list(first.c)[1:])
    query = query.join_from(first, complaints, complaints.c.key == first.c.first)
    return query.order_by(first.c.first)


def _ids(connection: Connection, kind: str, scope: Scope) -> Select[int, str]:
    link = records.link_of(kind)
    query = select(link, complaints.c.id).select_from(incident_reports.join(complaints))
    query = query.where(COUNTS_FOR[kind], scope.condition(incident_reports))
    return query.where(among_keys(connection.dialect.name, link)).order_by(r.day, r.complaint_key)


def _incident(
    record: Record, shares: list[Share], sources: list[_Source], scope: Scope
) -> Incident:
    own = [share for share in shares if scope.holds(*share.area)]
    # With several shares in view, it has got only as far as the last of them.
    lead = min(own, key=lambda share: (Progress(share.progress).rank, -share.version))
    seen = [each for each in sources if scope.holds(each.state, each.district, each.block)]
    schools = _reporting(seen)
    codes = [school.id for school in schools if school.id]
    places = [each.shown for each in sorted(seen, key=lambda each: not each.is_placed)]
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
        kitchen_id=_kitchen_shown(seen),
        school_ids=codes,
        reporting_school_ids=codes,
        schools=schools,
        complaint_ids=[],
        reports=record.reports,
        complaints_elsewhere=sum(share.complaints for share in shares if share not in own),
        open_complaints=sum(share.open_complaints for share in own),
        days_without_meal=record.days_without_meal,
        state=next(iter(_distinct(place.state for place in places)), None),
        districts=_distinct(place.district for place in places),
        blocks=_distinct(place.block for place in places),
        first_day=record.first_day,
        last_day=record.last_day,
    )


def _reporting(sources: Sequence[_Source]) -> list[IncidentSchool]:
    """Each school once, with all that its reports say of it."""
    by_name = defaultdict(list)
    for each in sources:
        if each.name_key:
            by_name[each.name_key].append(each)
    identity: dict[int, str | int] = {}
    for same_key in by_name.values():
        for own in named_schools.schools_of(same_key):
            code = next((each.school_id for each in own if each.school_id), own[0].complaint_key)
            identity |= {each.complaint_key: code for each in own}
    found: dict[str | int, IncidentSchool] = {}
    for each in sources:
        if key := each.school_id or identity.get(each.complaint_key) or fold(each.school_name):
            school = found.setdefault(key, IncidentSchool(reported=True))
            school.id = school.id or each.shown.school_id
            school.name = school.name or each.school_name
            school.village = school.village or each.village
            school.block = school.block or each.shown.block
            school.district = school.district or each.shown.district
    return list(found.values())


def _kitchen_shown(sources: Sequence[_Source]) -> str | None:
    """The first report's kitchen, as a complaint or the school list spells it."""
    code = next((each.kitchen_id for each in sources if each.kitchen_id), None)
    spellings = filter(None, (each.shown.kitchen_id for each in sources))
    return next((each for each in spellings if code_of(each) == code), code)


def _distinct(names: Iterable[str | None]) -> list[str]:
    """Each name once, as it was first written."""
    found: dict[str | None, str] = {}
    for name in dict.fromkeys(filter(None, names)):
        found.setdefault(fold(name), name)
    return list(found.values())
