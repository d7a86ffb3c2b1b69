"""Works out incidents' figures from their reports, and raises, reopens and closes them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, time

from sqlalchemy import ColumnElement, Connection, Executable, and_, case, func, insert, select

from thali.domain.days import INDIA, is_long_past
from thali.domain.outbreak_signs import Sign
from thali.store.dialects import among_keys, now, prepared
from thali.triage.incidents import missed_meals, records
from thali.triage.incidents.records import Record, Share
from thali.triage.incidents.reports import CRITICAL, GRAVE
from thali_schema.db.tables import incident_actions, incident_reports
from thali_schema.words import Progress

c = incident_reports.c
COUNTS_FOR: dict[str, ColumnElement[bool]] = {
    "outbreak": and_(c.level >= GRAVE, c.sign > int(Sign.NONE)),
    "no_meals": c.missed_days > 0,
}
_GRAVE_REPORTS, _CRITICAL_REPORTS = 3, 2
Area = tuple[str, str, str]  # a share's state, district and block
_Places = dict[Area, tuple[int, int]]  # complaints, and the open ones among them


def update(
    connection: Connection,
    keys: Collection[int],
    news: Collection[int],
    arrivals: Mapping[int, Collection[Area]],
) -> None:
    """`news` are the incidents that an open complaint has joined, or has got worse in.

    `arrivals` are each incident's shares to which one of its open complaints was moved.
    """
    if not keys:
        return
    stored = {k: r for k, r in records.load(connection, keys).items() if r.merged_into is None}
    places: defaultdict[int, _Places] = defaultdict(dict)
    counted: dict[int, Record] = {}
    for kind, count in (("outbreak", _count_outbreaks), ("no_meals", _count_missed_meals)):
        if own := {key: record for key, record in stored.items() if record.kind == kind}:
            counted |= {record.key: record for record in count(connection, own)}
            for key, state, district, block, total, still_open in connection.execute(
                _PLACES[kind](connection), {"keys": own}
            ):
                places[key][state or "", district or "", block or ""] = total, still_open
    if emptied := stored.keys() - places.keys():
        records.remove(connection, emptied)

    shares = records.shares(connection, places)
    moment = connection.execute(select(now())).scalar_one()
    changed_records, changed_shares = [], []
    for key, own_places in places.items():
        old = stored[key]
        new = counted.get(key) or replace(old, meets_rule=False, reports=0)
        has_changed = new != old or key in news
        new.version += 1
        if new.meets_rule or shares[key]:
            is_listed = new.meets_rule or _was_handled(connection, key)
            for share in shares[key]:
                if share.area not in own_places:
                    records.remove_share(connection, share)
            with_news = own_places if key in news else arrivals.get(key, ())
            for was, share in _shares(new, shares[key], own_places, with_news, moment):
                if was and share.reopened and not was.reopened:
                    _record_return(connection, share, moment)
                share.urgency = None
                if is_listed:
                    share.rank(new.severity)
                if has_changed or share != was or share.area in with_news:
                    changed_shares.append(replace(share, version=new.version))
        changed_records.append(new)
    records.save(connection, changed_records, changed_shares)


def _shares(
    record: Record,
    stored: Sequence[Share],
    places: _Places,
    with_news: Collection[Area],
    moment: datetime,
) -> Iterator[tuple[Share | None, Share]]:
    """Each block's share as it was, and as it is now."""
    by_place = {share.area: share for share in stored}
    # An archive's incidents stand by their own dates, or an import would push today's out of view.
    day_began = datetime.combine(record.last_day, time(), INDIA)
    news_at = day_began if is_long_past(record.last_day, moment) else moment
    for place, (total, still_open) in places.items():
        was = by_place.get(place)
        if not (was or total):
            continue
        # What was done about complaints still holds once their block is known.
        former = by_place.get((*place[:2], "")) if place[2] else None
        if former and former.complaints <= places.get(former.area, (0, 0))[0]:
            former = None
        model = was or former
        share = replace(model, block=place[2]) if model else Share(record.key, *place, news_at)
        was_handled_alike = former and former.progress == share.progress
        if place in with_news:
            share.news_at = max(share.news_at, news_at)
        if place in with_news or (still_open > share.open_complaints and not was_handled_alike):
            share.move(Progress.NEW, moment, reopened=True)
        elif not still_open and (was is None or was.open_complaints):
            share.move(Progress.CLOSED, moment)
        share.complaints, share.open_complaints = total, still_open
        yield was, share


def _was_handled(connection: Connection, key: int) -> bool:
    a = incident_actions.c
    query = select(a.key).where(a.incident_key == key, a.action != "return").limit(1)
    return connection.execute(query).first() is not None


def _record_return(connection: Connection, share: Share, moment: datetime) -> None:
    entry = {"actor": "thali", "action": "return", "outcome": "evidence"}
    connection.execute(insert(incident_actions).values(at=moment, **entry, **share.identity))


def _places(dialect: str, kind: str) -> Executable:
    link, counts = records.link_of(kind), COUNTS_FOR[kind]
    totals = func.count().filter(counts), func.count().filter(counts, c.is_open)
    place = (link, c.state, c.district, c.block)
    return select(*place, *totals).where(among_keys(dialect, link)).group_by(*place)


_PLACES = {
    "outbreak": prepared(lambda dialect: _places(dialect, "outbreak")),
    "no_meals": prepared(lambda dialect: _places(dialect, "no_meals")),
}


@prepared
def _outbreak_figures(dialect: str) -> Executable:
    # Missed meals are grave too, and have their own incident. They count as one for a school.
    school = "school " + func.coalesce(c.school_id, c.name_key, "")
    members = select(
        *(c.outbreak_key, c.level, c.day, c.original),
        case((c.sign == int(Sign.HUNGER), school)).label("hungry_school"),
    ).where(among_keys(dialect, c.outbreak_key), COUNTS_FOR["outbreak"])
    m = members.subquery().c
    return select(
        m.outbreak_key,
        func.count(func.coalesce(m.hungry_school, m.original).distinct()).label("reports"),
        func.count(m.original.distinct()).filter(m.level == CRITICAL).label("critical"),
        func.count().filter(m.hungry_school.is_(None)).label("of_the_food"),
        func.max(m.level).label("severity"),
        func.min(m.day).label("first_day"),
        func.max(m.day).label("last_day"),
    ).group_by(m.outbreak_key)


def _count_outbreaks(connection: Connection, stored: Mapping[int, Record]) -> Iterator[Record]:
    for row in connection.execute(_outbreak_figures(connection), {"keys": stored}):
        is_enough = row.reports >= _GRAVE_REPORTS or row.critical >= _CRITICAL_REPORTS
        yield replace(
            stored[row.outbreak_key],
            meets_rule=is_enough and row.of_the_food > 0,
            severity=row.severity,
            reports=row.reports,
            first_day=row.first_day,
            last_day=row.last_day,
        )


@prepared
def _missed(dialect: str) -> Executable:
    query = select(c.no_meals_key, c.day, c.missed_days, c.original).distinct()
    return query.where(among_keys(dialect, c.no_meals_key), COUNTS_FOR["no_meals"])


def _count_missed_meals(connection: Connection, stored: Mapping[int, Record]) -> Iterator[Record]:
    by_incident = defaultdict(list)
    for row in connection.execute(_missed(connection), {"keys": stored}):
        by_incident[row.no_meals_key].append(row)
    for key, rows in by_incident.items():
        missed = missed_meals.days_missed((row.day, row.missed_days) for row in rows)
        yield replace(
            stored[key],
            meets_rule=missed_meals.is_enough(missed),
            severity=GRAVE,
            reports=len({row.original for row in rows}),
            days_without_meal=len(missed),
            first_day=min(missed),
            last_day=max(row.day for row in rows),
        )
