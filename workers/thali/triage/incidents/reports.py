"""A report is what incidents need of a complaint that is grave, or tells of missed meals."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date, timedelta
from functools import partial
from operator import attrgetter

from sqlalchemy import Column, Connection, Executable, and_, column, delete, func, or_, select
from sqlalchemy.types import Date

from thali.domain import phash
from thali.domain.facts import read_count
from thali.domain.outbreak_signs import Sign
from thali.domain.urgent import has_urgent_field
from thali.store.complaint_rows import ComplaintRow
from thali.store.dialects import among_keys, given_rows, insert_or_replace, pack, prepared
from thali.store.photos import PhotoRow, readable
from thali.triage import case_rule
from thali.triage.details import Details
from thali.triage.incidents import kitchens, missed_meals, named_schools
from thali.triage.incidents.kitchens import Naming
from thali_schema.db.tables import incident_reports
from thali_schema.values import Scalar
from thali_schema.words import Outcome, Progress, Severity

c = incident_reports.c
GRAVE, CRITICAL = Severity.HIGH.rank, Severity.CRITICAL.rank
_MOST_ILL = 10**6
# Of the reports that are alike in place, day and incident, so many stand for them all.
_SAMPLE = 20
_Fields = Mapping[str, Scalar]
SOURCES = ("kitchen_id", "school_id", "name_key")


@dataclass(slots=True)
class Report:
    complaint_key: int
    version: int
    day: date
    state: str | None
    district: str | None
    block: str | None
    is_placed: bool
    school_id: str | None
    school_name: str | None  # this and the village are as they are shown
    village: str | None
    name_key: str | None  # by which it meets reports that give no code; see `named_schools`
    named_kitchen: str | None
    listed_kitchen: str | None
    level: int
    sign: int  # of an outbreak, if it is grave; see `Sign`
    is_open: bool
    missed_days: int
    missed_from: date | None
    children_ill: int | None
    photo_hashes: str
    spot: str | None  # latitude and longitude, to about 10 km
    # The fields from here on follow from other complaints too.
    kitchen_id: str | None = None  # the one that it names, or else its school's
    original: str = ""  # the same for a report and its forwarded copies
    outbreak_key: int | None = None
    no_meals_key: int | None = None

    @property
    def area(self) -> tuple[str, str, str]:
        return self.state or "", self.district or "", self.block or ""

    @property
    def counts_for_outbreak(self) -> bool:
        return self.level >= GRAVE and self.sign > Sign.NONE

    @property
    def incident_keys(self) -> set[int]:
        return {key for key in (self.outbreak_key, self.no_meals_key) if key}


_NAMES = [each.name for each in fields(Report)]
_COLUMNS = [c[name] for name in _NAMES]
own_facts = attrgetter(*_NAMES[: _NAMES.index("kitchen_id")])


def may_count(row: ComplaintRow, details: Details) -> bool:
    is_alarming = (row.level or 0) >= GRAVE or _missed_days(row, details.known)
    return bool(is_alarming and (row.school_id or row.kitchen_id or row.resolved.school_name))


def report_of(row: ComplaintRow, photos: Sequence[PhotoRow], details: Details) -> Report:
    known, listed, day = details.known, details.listed, details.meal_day.day
    name = row.resolved.school_name
    village = (listed and listed.village) or details.stated("village")
    name_key = named_schools.key_of(name, village, row.block)
    is_closed = case_rule.settled_progress(row) == Progress.CLOSED
    is_dismissed = is_closed and row.outcome == Outcome.NOT_A_COMPLAINT
    has_school = row.school_id or name_key
    counts_days = has_school and not is_dismissed and not (row.label and row.level == 0)
    missed = _missed_days(row, known) if counts_days else 0
    hashes = (each.fields.get(phash.FIELD) for each in readable(photos) if each.fields)
    return Report(
        complaint_key=row.key,
        version=row.version - row.quiet_changes,
        day=day,
        state=row.state,
        district=row.district,
        block=row.block,
        is_placed=not row.unplaced,
        school_id=row.school_id,
        school_name=name,
        village=village,
        name_key=name_key,
        named_kitchen=details.named_kitchen,
        listed_kitchen=kitchens.code_of(listed.kitchen_id) if listed else None,
        level=0 if is_dismissed else row.level or 0,
        sign=_sign(row, known, has_photos=bool(photos)),
        is_open=not is_closed,
        missed_days=missed,
        missed_from=missed_meals.days_of(day, missed)[-1] if missed else None,
        children_ill=_count(known, "children_ill", _MOST_ILL),
        photo_hashes=" ".join(map(str, filter(None, hashes))),
        spot=_spot(known),
    )


def _missed_days(row: ComplaintRow, known: _Fields) -> int:
    """A label below `high` says that the model misread the text, but not that a field is wrong."""
    told = row.missed_days if (row.level or 0) >= GRAVE else 0
    return max(told, _count(known, "days_without_meal", missed_meals.MOST_DAYS) or 0)


def _sign(row: ComplaintRow, known: _Fields, *, has_photos: bool) -> Sign:
    """Any hint of illness outranks the violations, which the model may have misnamed."""
    if (
        row.level == CRITICAL
        or row.urgent
        or has_urgent_field(row.metadata)
        or _count(known, "children_ill", _MOST_ILL)
    ):
        return Sign.FOOD
    is_only_a_count = not (row.words or has_photos or row.categories) and _missed_days(row, known)
    return Sign.HUNGER if is_only_a_count else Sign(row.outbreak_sign)


def _count(known: _Fields, fact: str, most: int) -> int | None:
    count = read_count(fact, known[fact]).least if fact in known else None
    return None if count is None else round(min(count, most))


def _spot(known: _Fields) -> str | None:
    north, east = known.get("latitude"), known.get("longitude")
    if isinstance(north, int | float) and isinstance(east, int | float) and north and east:
        return f"{north:.1f} {east:.1f}" if max(abs(north), abs(east)) <= 180 else None
    return None


_load = prepared(lambda dialect: select(*_COLUMNS).where(among_keys(dialect, c.complaint_key)))
_save = prepared(lambda dialect: insert_or_replace(dialect, incident_reports))


def load(connection: Connection, keys: Collection[int]) -> dict[int, Report]:
    rows = connection.execute(_load(connection), {"keys": keys}) if keys else ()
    return {row.complaint_key: Report(*row) for row in rows}


def save(connection: Connection, reports: Collection[Report]) -> None:
    if reports:
        connection.execute(_save(connection), pack(reports))


def remove(connection: Connection, keys: Collection[int]) -> None:
    if keys:
        connection.execute(delete(incident_reports).where(c.complaint_key.in_(keys)))


def of_incidents(connection: Connection, link: str, keys: Collection[int]) -> list[Report]:
    rows = connection.execute(select(*_COLUMNS).where(c[link].in_(keys))) if keys else ()
    return [Report(*row) for row in rows]


@prepared
def _with_other_kitchen(dialect: str) -> Executable:
    given = given_rows(dialect, c.school_id, c.kitchen_id, c.day)
    moved = and_(c.kitchen_id != given.c.kitchen_id, c.day >= given.c.day)
    query = select(*_COLUMNS).join(given, c.school_id == given.c.school_id).distinct()
    return query.where(c.named_kitchen.is_(None), or_(c.kitchen_id.is_(None), moved))


def affected_by(connection: Connection, namings: Collection[Naming]) -> list[Report]:
    """The reports that name no kitchen, and may get another from these namings."""
    if not namings:
        return []
    given = pack(
        naming._asdict() | {"day": naming.day - kitchens.HOLDS_BEFORE} for naming in set(namings)
    )
    return [Report(*row) for row in connection.execute(_with_other_kitchen(connection), given)]


def _sample_around(dialect: str, source: Column[str]) -> Executable:
    given = given_rows(dialect, source, column("first", Date), column("last", Date))
    alike = (
        *SOURCES,
        "village",
        "block",
        "district",
        "state",
        "day",
        "outbreak_key",
        "no_meals_key",
    )
    newest_first = func.row_number().over(
        partition_by=[*(c[name] for name in alike), c.missed_days, c.level >= GRAVE, c.sign],
        order_by=c.complaint_key.desc(),
    )
    near = and_(source == given.c[source.name], c.day.between(given.c.first, given.c.last))
    ranked = select(*_COLUMNS, newest_first.label("n")).join(given, near).subquery()
    return select(*(ranked.c[name] for name in _NAMES)).where(ranked.c.n <= _SAMPLE)


_AROUND = {name: prepared(partial(_sample_around, source=c[name])) for name in SOURCES}


def around(
    connection: Connection, source: str, wanted: Sequence[tuple[str, date, timedelta]]
) -> list[Report]:
    """A sample of each school's or kitchen's reports within so many days of a day."""
    spans: list[tuple[str, date, date]] = []
    for code, first, last in sorted((code, day - by, day + by) for code, day, by in wanted):
        if spans and spans[-1][0] == code and first <= spans[-1][2]:
            spans[-1] = (code, spans[-1][1], max(last, spans[-1][2]))
        else:
            spans.append((code, first, last))
    given = pack({source: code, "first": first, "last": last} for code, first, last in spans)
    rows = connection.execute(_AROUND[source](connection), given) if spans else ()
    return [Report(*row) for row in rows]
